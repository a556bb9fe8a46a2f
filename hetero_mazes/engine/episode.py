"""Starting an episode and playing one step of it, in one env of a batch."""

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import NO_GOAL, Ints, Layout, Records, Rules, State
from hetero_mazes.engine.goals import apply_on_goal, assign_goals
from hetero_mazes.engine.moves import Claims, move_agents
from hetero_mazes.engine.random_stream import randint


@jitable
def start_episode(layout: Layout, rules: Rules, state: State, env: int, total_steps: int) -> None:
    """Draw a maze from the phase that `total_steps` has reached, and put the agents on it."""
    reached = len(layout.phases) - 1
    while reached > 0 and layout.phases[reached].begins_at > total_steps:
        reached -= 1
    phase = layout.phases[reached]
    drawn = randint(state.episodes[env], phase.num_mazes) if phase.num_mazes > 1 else 0
    start_in_maze(layout, rules, state, env, phase.first_maze + drawn)


@jitable
def start_in_maze(layout: Layout, rules: Rules, state: State, env: int, maze: int) -> None:
    episode, agents, taken = state.episodes[env], state.agents[env], state.taken[env]
    episode.maze, episode.steps = maze, 0
    episode.terminated = episode.truncated = False

    for goal in range(len(taken)):
        taken[goal] = False
    for i in range(len(agents)):
        agent = agents[i]
        agent.cell = agent.target = layout.starts[episode.maze, i]
        agent.goal = NO_GOAL
        agent.reward = 0.0
        agent.has_arrived_before = agent.collided = agent.hit_wall = False
    assign_goals(layout, episode, agents, taken)
    for i in range(len(agents)):
        apply_on_goal(rules, agents[i])


@jitable
def play_step(
    layout: Layout, rules: Rules, state: State, env: int, claims: Claims, actions: Ints
) -> None:
    """Move, assign goals and rewards, and check for the end. Active agents' actions are valid."""
    episode, agents = state.episodes[env], state.agents[env]
    move_agents(layout, rules, episode, agents, claims, actions)
    assign_goals(layout, episode, agents, state.taken[env])
    episode.terminated = assign_rewards(rules, agents)
    episode.steps += 1
    episode.truncated = (episode.steps >= rules.max_cycles) & (not episode.terminated)


@jitable
def assign_rewards(rules: Rules, agents: Records) -> bool:
    """Set each agent's reward, and apply `on_goal`. Returns whether all have arrived."""
    complete = True
    for i in range(len(agents)):
        agent = agents[i]
        arrived = agent.goal != NO_GOAL
        agent.reward = (
            0.0  # so that a zero reward is not -0.0
            + (rules.step_reward if agent.active else 0.0)
            + (rules.wall_reward if agent.hit_wall else 0.0)
            + (rules.collision_reward if agent.collided else 0.0)
            + (rules.arrival_reward if arrived & (not agent.has_arrived_before) else 0.0)
        )
        apply_on_goal(rules, agent)
        complete &= arrived
    if complete:
        for i in range(len(agents)):
            agents[i].reward += rules.team_reward
    return complete
