"""From steps to finished episodes: every loop that plays does its accounting here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent
from hetero_mazes.engine import Floats, Ints, Record, Records, entry_point, jitable, record_type

UNKNOWN = -1  # as a success: the env is not a maze, and did not say
EPISODE = record_type(
    total_steps=np.int64,
    phase=np.int64,
    maze=np.int64,
    steps=np.int64,
    collisions=np.int64,
    arrival_rate=np.float64,
    sum_of_costs=np.float64,
    success=np.int8,
)
INFO_KEYS = ("arrived", "collided", "phase", "maze")  # those that the accounting reads


@jitable
def count_agent(episode: Record, costs: Ints, agent: int, arrived: bool, collided: bool) -> None:
    """Count an agent's part in step `episode.steps`, where step 0 is the start.

    Its cost is the step from which it has stayed on its goal: at best the next, if it is off it.
    """
    episode.collisions += collided
    costs[agent] = costs[agent] if arrived else episode.steps + 1


@jitable
def finish_episode(episode: Record, costs: Ints, step_limit: int) -> None:
    """Score the episode, and clear `costs` for the next."""
    arrivals = total = 0
    for agent in range(len(costs)):
        arrived = costs[agent] <= episode.steps
        arrivals += arrived
        total += costs[agent] if arrived else step_limit
        costs[agent] = 0
    episode.arrival_rate, episode.sum_of_costs = arrivals / len(costs), total
    episode.success = arrivals == len(costs)


class Totals(NamedTuple):
    """Of the episode that is under way in each env."""

    episodes: Records  # (envs,)
    returns: Floats  # (envs, agents)
    costs: Ints  # (envs, agents)


class Starts(NamedTuple):
    """Who starts on a goal, which a step's infos cannot tell from arriving at that step."""

    first_maze: Ints  # (phases,)
    on_goal: Any  # (mazes, agents)


class EpisodeStatistics:
    """Adds up the steps of a batch of envs. Without a `task`, the envs are not mazes."""

    def __init__(self, task: hm.Task | None, num_envs: int, agents: int) -> None:
        shape, self._agents = (num_envs, agents), agents
        self._totals = Totals(np.zeros(num_envs, EPISODE), np.zeros(shape), np.zeros(shape, int))
        self._is_maze, self._step_limit = task is not None, hm.step_limit(task) if task else 0
        sizes = np.array([len(pool) for pool in task.pools] if task else [1])
        self._starts = Starts(np.cumsum(sizes) - sizes, np.zeros((sizes.sum(), agents), bool))
        for number, maze in enumerate(m for pool in task.pools for m in pool) if task else ():
            if not maze.shared_goals:
                self._starts.on_goal[number] = maze.start_cells == maze.goal_cells

    def add(self, first_step: int, rewards: ArrayLike, ended: ArrayLike, infos: ByAgent) -> Arrays:
        """Count some steps, which follow `first_step` others. Returns the episodes that they end.

        `ended` is (steps, envs). `rewards`, and each of `INFO_KEYS` that `infos` has, are
        (steps, envs, agents). For a single step, that axis may be left out.
        """
        return self.add_if_any(first_step, rewards, ended, infos) or no_episodes(self._agents)

    def add_if_any(
        self, first_step: int, rewards: ArrayLike, ended: ArrayLike, infos: ByAgent
    ) -> Arrays | None:
        """As `add`, but quicker where no episode ends."""
        ended = np.ascontiguousarray(ended, bool).reshape(-1, len(self._totals.episodes))
        paid = np.empty((*ended.shape, self._agents))
        facts = np.empty((len(INFO_KEYS), *paid.shape), np.int32)
        paid[...] = rewards
        for place, key in enumerate(INFO_KEYS):
            facts[place] = infos.get(key, 0)
        count = np.count_nonzero(ended)
        episodes, returns = np.zeros(count, EPISODE), np.zeros((count, self._agents))
        limits = int(first_step), self._step_limit
        _add_up(self._totals, self._starts, *limits, paid, ended, facts, episodes, returns)
        if not count:
            return None
        if not (self._is_maze and "arrived" in infos):
            episodes["success"] = UNKNOWN
            episodes["arrival_rate"] = episodes["sum_of_costs"] = np.nan
        return as_columns(episodes, returns)

    def state_dict(self) -> Arrays:
        """Views of all that one call hands to the next."""
        episodes, returns, costs = self._totals
        counts = {name: episodes[name] for name in ("steps", "collisions")}
        return counts | {"returns": returns, "costs": costs}


def as_columns(episodes: Records, returns: Floats) -> Arrays:
    return {name: episodes[name] for name in EPISODE.names or ()} | {"returns": returns}


def no_episodes(agents: int) -> Arrays:
    return as_columns(np.zeros(0, EPISODE), np.zeros((0, agents)))


def joined(parts: list[Arrays]) -> Arrays:
    """Several sets of episodes as one."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@entry_point
def _add_up(
    totals: Totals,
    starts: Starts,
    first_step: int,
    step_limit: int,
    rewards: Floats,
    ended: Any,
    facts: Any,
    episodes: Records,
    returns: Floats,
) -> None:
    arrived, collided, phases, mazes = facts[0], facts[1], facts[2], facts[3]
    (steps, num_envs, agents), count = rewards.shape, 0
    for t in range(steps):
        for env in range(num_envs):
            episode, costs = totals.episodes[env], totals.costs[env]
            episode.phase, episode.maze = phases[t, env, 0], mazes[t, env, 0]
            if episode.steps == 0:
                # An index that the task lacks is refused later, when the episode is recorded.
                first = starts.first_maze[episode.phase % len(starts.first_maze)]
                on_goal = starts.on_goal[(first + episode.maze) % len(starts.on_goal)]
                for i in range(agents):
                    count_agent(episode, costs, i, on_goal[i], False)
            episode.steps += 1
            for i in range(agents):
                totals.returns[env, i] += rewards[t, env, i]
                count_agent(episode, costs, i, arrived[t, env, i] != 0, collided[t, env, i] != 0)
            if ended[t, env]:
                finish_episode(episode, costs, step_limit)
                episode.total_steps = first_step + (t + 1) * num_envs
                episodes[count] = episode
                episode.steps = episode.collisions = 0
                for i in range(agents):
                    returns[count, i], totals.returns[env, i] = totals.returns[env, i], 0.0
                count += 1
