"""Arai and Xu (2016): look at the other agents only where the policy's entropy keeps fluctuating.

For K episodes the agents learn independently. Each then marks the states whose entropy had θ or
more waves, and in those it keeps a row for every position of the others.
"""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import entr, softmax

from baselines.algorithm import Arrays
from baselines.config.settings import settings
from baselines.tabular.action_selection import best_value, epsilon_greedy
from baselines.tabular.learner import TabularLearner
from baselines.tabular.policy import TabularPolicy
from baselines.tabular.q_learning import move_towards, state_value
from baselines.tabular.steps import Method
from baselines.tabular.table import (
    BLANK_ROW,
    Table,
    add_row,
    find_row,
    has_room,
    new_table,
    table_of_keys,
    visit_row,
)
from hetero_mazes.engine import Floats, Ints, Record, jitable
from hetero_mazes.validation import Positive, Real

REWARD_OVER_TAU = 50  # The paper gives no τ. This and `wave_margin` were fitted to its Table 2.


class EntropyMemory(NamedTuple):
    own: Table  # Q, by the agent's own state
    expanded: Table  # Q_o, by everyone's
    interference: Table  # S_o: only its keys matter
    reward_range: Floats  # (agents, 2): the least and the most that each was paid for an action
    alpha: float
    gamma: float
    bootstraps_from_expanded: bool


def policy_entropy(values: Floats, tau: float) -> Floats:
    """Eq. 4, of the softmax policy of Eq. 5, along the last axis."""
    return np.asarray(entr(softmax(values / tau, axis=-1)).sum(axis=-1))


def count_waves(entropy: Floats, margin: float, wave: str) -> Ints:
    """Fig. 3's waveNum, for entropies by episode and state.

    The figure prints two rises in a row, which is no fluctuation; the text asks for peaks.
    """
    changes = np.diff(entropy, axis=0)
    then = -changes[1:] if wave == "peak" else changes[1:]
    return np.asarray(((changes[:-1] > margin) & (then > margin)).sum(axis=0))


@jitable
def act(
    memory: EntropyMemory,
    agent: int,
    agent_state: Record,
    observation: Ints,
    epsilon: float,
    learning: bool,
) -> int:
    """Fig. 5. A negative `agent_state.row` is one of the expanded table."""
    agent_state.row = visit_row(memory.own, agent, observation, learning)
    values = memory.own.values[agent, agent_state.row]
    if find_row(memory.interference, agent, observation) != BLANK_ROW:
        row = find_row(memory.expanded, agent, observation)
        if row == BLANK_ROW and learning:
            # Eq. 6, put off until the row is needed: `values` has not changed since episode K.
            row = add_row(memory.expanded, agent, observation, values)
        if row != BLANK_ROW:
            agent_state.row, values = -row, memory.expanded.values[agent, row]
    return epsilon_greedy(values, agent_state, epsilon)


@jitable
def update(
    memory: EntropyMemory, agent: int, agent_state: Record, observation: Ints, is_last: bool
) -> None:
    """Eq. 7 and 8."""
    future = 0.0 if is_last else next_value(memory, agent, agent_state, observation)
    own, expanded = memory.own.values, memory.expanded.values
    values = (
        expanded[agent, -agent_state.row] if agent_state.row < 0 else own[agent, agent_state.row]
    )
    move_towards(
        values, agent_state.action, agent_state.pending_reward + memory.gamma * future, memory.alpha
    )
    paid = memory.reward_range[agent]
    paid[0], paid[1] = (
        min(paid[0], agent_state.pending_reward),
        max(paid[1], agent_state.pending_reward),
    )


@jitable
def next_value(memory: EntropyMemory, agent: int, agent_state: Record, observation: Ints) -> float:
    """As printed, it comes from the unexpanded table even in an interference state."""
    if memory.bootstraps_from_expanded:
        row = find_row(memory.expanded, agent, observation)
        if row != BLANK_ROW:
            return best_value(memory.expanded.values[agent, row], agent_state)
    return state_value(memory.own, agent, agent_state, observation)


@jitable
def room_for_a_step(memory: EntropyMemory) -> bool:
    return has_room(memory.own) and has_room(memory.expanded)


class EntropyPolicy(TabularPolicy):
    method = Method(room_for_a_step, act, update)

    def new_memory(self) -> EntropyMemory:
        config, agents, actions = self.config, self.num_agents, self.num_actions.max()
        # Q at the end of each episode so far: τ is not known until the last of them.
        self._history: list[Floats] = []
        self._entropy = np.zeros((agents, 0, 1), np.float32)  # by agent, episode and row
        return EntropyMemory(
            own=new_table(agents, 1, actions, config.initial_q),
            expanded=new_table(agents, self.width, actions),
            interference=new_table(agents, 1, 0),
            reward_range=np.zeros((agents, 2)),
            alpha=config.alpha,
            gamma=config.gamma,
            bootstraps_from_expanded=config.bootstrap == "expanded",
        )

    def next_pause(self, episodes: int) -> int | None:
        return episodes + 1 if episodes < self.config.detection_episodes else None

    def after_episodes(self, episodes: int) -> None:
        if episodes > self.config.detection_episodes:
            return
        own = self.memory.own
        del self._history[episodes - 1 :]  # whatever an earlier run left
        in_use = np.arange(own.counts.max())[:, None] < own.counts[:, None, None]
        self._history.append(np.where(in_use, own.values[:, : in_use.shape[1]], own.values[:, :1]))
        if episodes == self.config.detection_episodes:
            self._detect()

    def _detect(self) -> None:
        """Fig. 3, for all K episodes at once."""
        config, own = self.config, self.memory.own
        shape = self.num_agents, len(self._history), own.counts.max()
        self._entropy = np.empty(shape, np.float32)
        marked = []
        for agent, actions in enumerate(self.num_actions):
            values = np.full((*shape[1:], actions), own.values[agent, BLANK_ROW, 0])
            for episode, table in zip(values, self._history, strict=True):
                episode[: table.shape[1]] = table[agent, :, :actions]
            self._entropy[agent] = entropy = policy_entropy(values, self._tau(agent))
            waves = count_waves(entropy, config.wave_margin, config.wave)
            found = own.keys[agent, np.flatnonzero(waves >= config.threshold), 0]
            marked.append(np.union1d(found, np.array(self.interference_states(agent), np.int64)))
        self.memory = self.memory._replace(interference=table_of_keys(marked))
        self._history.clear()

    def _tau(self, agent: int) -> float:
        """It follows the rewards: any fixed τ saturates or flattens the softmax at some scale."""
        least, most = self.memory.reward_range[agent]
        return float(self.config.tau or (most or -least or 1.0) / REWARD_OVER_TAU)

    def interference_states(self, agent: int) -> list[int]:
        """The agent's own states in which it looks at the others."""
        table = self.memory.interference
        return list(table.keys[agent, 1 : table.counts[agent], 0].tolist())

    def entropy_of(self, agent: int, state: int) -> Floats:
        """The entropy in one of the agent's own states after each of the first K episodes."""
        own = self.memory.own
        known = own.keys[agent, 1 : min(own.counts[agent], self._entropy.shape[2]), 0].tolist()
        row = known.index(state) + 1 if state in known else BLANK_ROW
        return self._entropy[agent, :, row].astype(float)

    def rows_of(self, agent: int) -> int:
        own, *others = self.state_sizes[agent].tolist()
        return int(own + len(self.interference_states(agent)) * (math.prod(others) - 1))

    def arrays(self) -> Arrays:
        history = {f"history/{episode}": table for episode, table in enumerate(self._history)}
        return super().arrays() | history | {"entropy": self._entropy}

    def load_state_dict(self, arrays: Arrays) -> None:
        super().load_state_dict(arrays)
        episodes = sum(name.startswith("history/") for name in arrays)
        self._history = [arrays[f"history/{episode}"] for episode in range(episodes)]
        self._entropy = arrays["entropy"]


@settings
class EntropyQ(TabularLearner):
    """Arai and Xu's Q-learning, which detects interference states by their entropy."""

    policy_class = EntropyPolicy

    detection_episodes: Positive = 50
    """K: the episodes of independent learning, after which states are marked."""
    threshold: Positive = 2
    """θ: the waves that mark a state."""
    tau: Annotated[Real, Field(gt=0)] | None = None
    """τ of the softmax; by default a fiftieth of the largest reward paid by episode K."""
    wave: Literal["peak", "rises"] = "peak"
    """A wave is a peak, or two rises in a row as Fig. 3 prints it."""
    wave_margin: Annotated[Real, Field(ge=0)] = 0.01
    """The least change of entropy that counts."""
    bootstrap: Literal["own", "expanded"] = "own"
    """The table that values the next state. The paper's is own; expanded converges more often."""
