"""A maze of one's own whose passing place moves: solve it, play the plans and write it down."""

import hetero_mazes as hm

before = hm.Maze.from_text("""
    Ab...aB
    ###.###
""")
after = hm.Maze.from_text("""
    Ab...aB
    ##.####
""")
task = hm.get_task(before, changes=[(5, after)], coarsen=(1, 2))

env = hm.parallel_env(task, render_mode="ansi")
for _ in range(2):
    observations, infos = env.reset(seed=0)  # a change takes effect at a reset
    phase = infos["agent_0"]["phase"]
    print(env.render())

    plan = hm.solve(task, phase=phase)
    for actions in plan.actions:
        observations, rewards, terminations, truncations, infos = env.step(
            dict(zip(env.agents, actions, strict=True))
        )
    print(f"phase {phase}: completed is {all(terminations.values())} after {plan.makespan} steps")

print("As a file that hm.parallel_env() can open:", task.to_toml(), sep="\n")
