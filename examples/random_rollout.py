"""One episode of random actions through PettingZoo's parallel interface."""

import hetero_mazes as hm

env = hm.parallel_env("YieldSimple-v0", render_mode="ansi")
observations, infos = env.reset(seed=0)
for number, agent in enumerate(env.agents):
    env.action_space(agent).seed(number)
print(env.render())

returns = dict.fromkeys(env.agents, 0.0)
while env.agents:
    actions = {agent: env.action_space(agent).sample() for agent in env.agents}
    observations, rewards, terminations, truncations, infos = env.step(actions)
    for agent, reward in rewards.items():
        returns[agent] += reward

print(env.render())
print("completed" if all(terminations.values()) else "timed out", "with returns", returns)
print(f"steps: {env.total_steps} at random, {hm.solve(env.task).makespan} at best")
