"""The part of a task that a plan depends on, and how the planner drives the engine."""

import numpy as np

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine.arrays import (
    NO_GOAL,
    Ints,
    Layout,
    Records,
    Rules,
    State,
    build_claims,
    build_layout,
    build_rules,
    build_state,
)
from hetero_mazes.engine.episode import play_step, start_episode
from hetero_mazes.engine.goals import apply_on_goal
from hetero_mazes.engine.moves import Claims
from hetero_mazes.maze import Maze
from hetero_mazes.task import Task


def maze_to_plan(task: Task) -> Maze:
    """The one maze of the pinned phase, or of phase 0."""
    pool = task.pools[task.phase or 0]
    if len(pool) > 1:
        raise ValueError(f"this phase is a pool of {len(pool)} mazes; plan for them one at a time")
    return pool[0]


def task_to_plan(task: Task, maze: Maze | None = None) -> Task:
    """That maze, or the given one, and the rules of movement, without slip, rewards or views."""
    mazes = (maze or maze_to_plan(task),)
    return Task(mazes, can_stop=task.can_stop, collisions=task.collisions, on_goal=task.on_goal)


def state_after(task: Task, actions: Ints) -> State:
    """Where the planner's own `actions[step, agent]` lead, in a task from `task_to_plan`."""
    layout = build_layout(task)
    state = build_state(layout, 1)
    _play(layout, build_rules(task), state, build_claims(layout), np.ascontiguousarray(actions))
    return state


@entry_point
def _play(layout: Layout, rules: Rules, state: State, claims: Claims, actions: Ints) -> None:
    start_episode(layout, rules, state, 0, 0)
    for step in range(len(actions)):
        play_step(layout, rules, state, 0, claims, actions[step])


@jitable
def restore_state(rules: Rules, state: State, locations: Records) -> None:
    """Give each agent the `cell` and `goal` of its record in `locations`."""
    agents, taken = state.agents[0], state.taken[0]
    for i in range(len(agents)):
        if agents[i].goal != NO_GOAL:
            taken[agents[i].goal] = False
    for i in range(len(agents)):
        agents[i].cell, agents[i].goal = locations[i].cell, locations[i].goal
        apply_on_goal(rules, agents[i])
        if locations[i].goal != NO_GOAL:
            taken[locations[i].goal] = True
