"""Who holds which goal, and what arriving does to an agent."""

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import NO_GOAL, ROAM, VANISH, Layout, Record, Records, Rules
from hetero_mazes.floor import Bools


@jitable
def assign_goals(layout: Layout, episode: Record, agents: Records, taken: Bools) -> None:
    """Set each agent's `goal` from where everyone now stands."""
    maze, goals = layout.mazes[episode.maze], layout.goals[episode.maze]
    if not maze.shared_goals:
        for i in range(len(agents)):
            agents[i].goal = i if agents[i].cell == goals[i].cell else NO_GOAL
        return
    release_left_goals(goals, agents, taken)
    for i in range(len(agents)):  # in order, so that the lowest number wins a tie
        agent = agents[i]
        if agent.goal == NO_GOAL:
            goal = goal_at(goals, maze.num_goals, agent.cell)
            if goal != NO_GOAL and not taken[goal]:
                agent.goal, taken[goal] = goal, True


@jitable
def release_left_goals(goals: Records, agents: Records, taken: Bools) -> None:
    """A roaming agent holds a goal only while it stands there."""
    for i in range(len(agents)):
        agent = agents[i]
        if agent.goal != NO_GOAL and goals[agent.goal].cell != agent.cell:
            taken[agent.goal] = False
            agent.goal = NO_GOAL


@jitable
def goal_at(goals: Records, count: int, cell: int) -> int:
    """The goal on `cell`, by bisection: a grid of goals for every maze would dwarf a pool."""
    low = 0
    while count > 1:
        half = count >> 1
        low += half if goals[goals[low + half].next_by_cell].cell <= cell else 0
        count -= half
    goal: int = goals[low].next_by_cell
    return goal if goals[goal].cell == cell else NO_GOAL


@jitable
def apply_on_goal(rules: Rules, agent: Record) -> None:
    """Freeze an agent that holds a goal, take it off the board, or let it roam."""
    arrived = agent.goal != NO_GOAL
    agent.has_arrived_before |= arrived
    agent.active = (not arrived) | (rules.on_goal == ROAM)
    agent.on_board = (not arrived) | (rules.on_goal != VANISH)
