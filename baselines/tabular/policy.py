"""A team of tabular agents: their memory, how it is saved, and acting on it from Python."""

import math
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent, Episodes
from baselines.config.seeds import LEARNER_STREAM, derived_seed
from baselines.envs.spaces import action_counts
from baselines.runs.arrays import fill, group, under
from baselines.tabular.compiled_loop import CompiledLoop
from baselines.tabular.steps import AGENT_STATE, Exploration, Memory, Method, steps_from_python
from baselines.tabular.table import Table, grown, read_table, table_arrays
from hetero_mazes.engine import Ints, Records, new_streams

_MOST_LOOPS = 64  # kept for the mazes that a run's tests come back to


def read_spaces(env: ParallelEnv) -> tuple[Ints, Ints]:
    """How many values each part of each agent's observation has (padded with 1), and actions."""
    sizes = []
    for agent in env.possible_agents:
        space = env.observation_space(agent)
        if isinstance(space, Discrete):
            sizes.append(np.array([space.n]))
        elif isinstance(space, MultiDiscrete) and space.nvec.ndim == 1 and space.nvec.size:
            sizes.append(space.nvec)
        else:
            raise ValueError(
                "a tabular learner needs Discrete observations, or MultiDiscrete ones with the "
                f"agent's own state first, but {agent} has {space}; for a wrapped maze, make it "
                "with observation='positions'"
            )
    padded = np.ones((len(sizes), max(map(len, sizes))), np.int64)
    for row, size in zip(padded, sizes, strict=True):
        row[: len(size)] = size
    return padded, np.array(action_counts(env), np.int64)


def _is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and all(map(float.is_integer, values.tolist()))


class TabularPolicy:
    """A method fills in `method`, `new_memory` and `rows_of`."""

    method: ClassVar[Method]
    sees_others: ClassVar[bool] = True

    def __init__(self, config: Any, state_sizes: Ints, num_actions: Ints) -> None:
        self.config, self.state_sizes, self.num_actions = config, state_sizes, num_actions
        self.num_agents = len(num_actions)
        self.width = state_sizes.shape[1] if self.sees_others else 1
        self.memory = self.new_memory()
        self._agent_states = self.new_agent_states(None)
        self._loops: dict[int, CompiledLoop] = {}

    def new_memory(self) -> Memory:
        raise NotImplementedError

    def rows_of(self, agent: int) -> int:
        """The size of the state space that an agent's table spans, visited or not."""
        return math.prod(self.state_sizes[agent, : self.width].tolist())

    def next_pause(self, episodes: int) -> int | None:
        """The count of episodes at which the method next has work to do in Python."""
        return None

    def after_episodes(self, episodes: int) -> None:
        """Called at that count, and at others."""

    @property
    def table_rows(self) -> float:
        """The mean of `rows_of` over the agents."""
        mean = Fraction(sum(map(self.rows_of, range(self.num_agents))), self.num_agents)
        return float(mean) if mean < 1e308 else math.inf

    def new_agent_states(self, seed: int | None) -> Records:
        agent_states = np.zeros(self.num_agents, AGENT_STATE)
        agent_states["stream"], agent_states["num_actions"] = (
            new_streams(seed, len(agent_states)),
            self.num_actions,
        )
        return agent_states

    def make_room(self) -> None:
        parts = (grown(part) if isinstance(part, Table) else part for part in self.memory)
        self.memory = type(self.memory)(*parts)

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        self._numbers = {agent: i for i, agent in enumerate(env.possible_agents)}
        self._lengths = [math.prod(env.observation_space(agent).shape) for agent in self._numbers]
        if (len(self._lengths), max(self._lengths)) != self.state_sizes.shape:
            raise ValueError("the policy does not fit this env: its agents or observations differ")
        if seed is not None:
            self._agent_states = self.new_agent_states(seed)

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        return self.choose(self._agent_states, observations, infos, self._test_exploration(greedy))

    def _test_exploration(self, greedy: bool) -> Exploration:
        return Exploration(0.0 if greedy else self.config.epsilon, learning=False)

    def choose(
        self, agent_states: Records, observations: ByAgent, infos: ByAgent, exploration: Exploration
    ) -> ByAgent:
        agent_states["active"] = False
        for agent in observations:
            agent_states["active"][self._numbers[agent]] = infos.get(agent, {}).get("active", True)
        actions = np.zeros(self.num_agents, np.int64)
        choose = steps_from_python(self.method).choose
        choose(self.memory, agent_states, self.as_array(observations), actions, *exploration)
        return {agent: int(actions[self._numbers[agent]]) for agent in observations}

    def as_array(self, observations: ByAgent) -> Ints:
        """Any integers are safe here: compiled code only hashes and compares them."""
        array = np.zeros((self.num_agents, self.width), np.int64)
        for agent, number in self._numbers.items():
            if agent in observations:
                seen, length = np.ravel(observations[agent]), self._lengths[number]
                if len(seen) != length or (seen.dtype.kind not in "iub" and not _is_whole(seen)):
                    raise ValueError(
                        f"{agent} observed {observations[agent]!r:.60}, but its space holds "
                        f"whole numbers, {length} at a time"
                    )
                array[number, :length] = seen[: self.width]
        return array

    def play(self, task: hm.Task, episodes: int, seed: int, greedy: bool) -> Episodes:
        if id(task) not in self._loops:  # a loop keeps its task alive, so ids are not reused
            if len(self._loops) > _MOST_LOOPS:
                self._loops.clear()
            self._loops[id(task)] = CompiledLoop(task, self)
        loop = self._loops[id(task)]
        loop.begin(seed, derived_seed(seed, LEARNER_STREAM))
        return loop.play(self._test_exploration(greedy), episodes, seed=seed)

    def arrays(self) -> Arrays:
        arrays = {"state_sizes": self.state_sizes, "num_actions": self.num_actions}
        for name, part in self.memory._asdict().items():
            if isinstance(part, Table):
                arrays |= under(name, table_arrays(part))
            elif isinstance(part, np.ndarray):
                arrays[name] = part.copy()
        return arrays

    def load_state_dict(self, arrays: Arrays) -> None:
        """Fill the memory from `arrays()`. Its settings, such as α, stay as they are."""
        parts = self.memory._asdict()
        for name, part in parts.items():
            if isinstance(part, Table):
                parts[name] = read_table(group(name, arrays), like=part)
            elif isinstance(part, np.ndarray):
                fill({name: part}, arrays)
        self.memory = type(self.memory)(**parts)
