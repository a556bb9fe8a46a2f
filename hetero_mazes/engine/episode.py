"""Starting an episode and playing one step of it, in one copy of the maze."""

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import NO_GOAL, Ints, Layout, Records, Rules, State
from hetero_mazes.engine.goals import assign_goals, settle
from hetero_mazes.engine.moves import Claims, move_agents
from hetero_mazes.engine.random_stream import below


@jitable
def start_episode(layout: Layout, rules: Rules, state: State, copy: int, total_steps: int) -> None:
    """Draw a maze from the phase that `total_steps` has reached, and put the agents on it."""
    reached = len(layout.phases) - 1
    while reached > 0 and layout.phases[reached].begins_at > total_steps:
        reached -= 1
    phase = layout.phases[reached]
    drawn = below(state.episodes[copy], phase.num_mazes) if phase.num_mazes > 1 else 0
    start_in_maze(layout, rules, state, copy, phase.first_maze + drawn)


@jitable
def start_in_maze(layout: Layout, rules: Rules, state: State, copy: int, maze: int) -> None:
    episode, agents, taken = state.episodes[copy], state.agents[copy], state.taken[copy]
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
        settle(rules, agents[i])


@jitable
def play_step(
    layout: Layout, rules: Rules, state: State, copy: int, claims: Claims, actions: Ints
) -> None:
    """Move, arrive, pay, and see whether the episode is over. Active agents' actions are valid."""
    episode, agents = state.episodes[copy], state.agents[copy]
    move_agents(layout, rules, episode, agents, claims, actions)
    assign_goals(layout, episode, agents, state.taken[copy])
    episode.terminated = pay_and_settle(rules, agents)
    episode.steps += 1
    episode.truncated = (episode.steps >= rules.max_cycles) & (not episode.terminated)


@jitable
def pay_and_settle(rules: Rules, agents: Records) -> bool:
    """Set each agent's reward for the step. Returns whether all have arrived."""
    complete = True
    for i in range(len(agents)):
        agent = agents[i]
        arrived = agent.goal != NO_GOAL
        agent.reward = (
            0.0  # so that a step without pay is not -0.0
            + (rules.step_reward if agent.active else 0.0)
            + (rules.wall_reward if agent.hit_wall else 0.0)
            + (rules.collision_reward if agent.collided else 0.0)
            + (rules.arrival_reward if arrived & (not agent.has_arrived_before) else 0.0)
        )
        settle(rules, agent)
        complete &= arrived
    if complete:
        for i in range(len(agents)):
            agents[i].reward += rules.team_reward
    return complete
