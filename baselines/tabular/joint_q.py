"""Joint-state learners: each agent's state is everyone's cell, but it chooses only its own action.

Optimism and replay are not Arai and Xu's. They are here for a fair comparison with `residual-q`.
"""

import dataclasses
from typing import Annotated, NamedTuple, Self

from pettingzoo import ParallelEnv
from pydantic import Field

from baselines.algorithm import Arrays
from baselines.arena import task_beneath
from baselines.runs.arrays import under
from baselines.settings import settings
from baselines.tabular import q_learning
from baselines.tabular.learner import TabularLearner
from baselines.tabular.policy import TabularPolicy
from baselines.tabular.q_learning import QPolicy
from baselines.tabular.replay import (
    MOST_REPLAYS,
    THE_END,
    check_model,
    learn_step,
    new_model,
    replay,
)
from baselines.tabular.steps import Method
from baselines.tabular.table import Table, has_room, table_arrays, visit_row
from hetero_mazes.engine import Ints, Record, jitable
from hetero_mazes.validation import Count


class ReplayMemory(NamedTuple):
    q: Table
    model: Table
    gamma: float
    replays: int


@jitable
def update(
    memory: ReplayMemory, agent: int, mind: Record, observation: Ints, is_last: bool
) -> None:
    q, model, gamma, replays = memory
    next_row = THE_END if is_last else visit_row(q, agent, observation, True)
    learn_step(model, q, agent, mind, next_row, mind.owed, gamma)
    replay(model, q, agent, mind, replays, gamma)


@jitable
def room_for_a_step(memory: ReplayMemory) -> bool:
    return has_room(memory.q) and has_room(memory.model)


class ReplayPolicy(QPolicy):
    method = Method("replay", room_for_a_step, q_learning.act, update)

    def new_memory(self) -> ReplayMemory:  # type: ignore[override]
        q, model = super().new_memory().q, new_model(self.num_agents)
        return ReplayMemory(q, model, self.config.gamma, self.config.replays)

    def take(self, arrays: Arrays) -> None:
        """A run without replay has no model, and can still be gone on from."""
        super().take(under("model", table_arrays(new_model(self.num_agents))) | arrays)
        check_model(self.memory.model, self.memory.q, self.num_actions)


@settings
class JointQ(TabularLearner):
    """Q-learning on the positions of all agents."""

    optimistic: bool = False
    """Let initial_q default to the task's goal_reward, so that every action gets tried."""
    replays: Annotated[Count, Field(le=MOST_REPLAYS)] = 0
    """Remembered steps to learn from for each real one. With any, means take the place of alpha."""

    @property
    def policy_class(self) -> type[TabularPolicy]:  # type: ignore[override]
        return ReplayPolicy if self.replays else QPolicy

    def _settled_for(self, env: ParallelEnv | None) -> Self:
        if env is None or not self.optimistic or self.initial_q is not None:
            return TabularLearner._settled_for(self, env)
        if (task := task_beneath(env)) is None:
            raise ValueError(
                "on an env that is not a maze, optimistic needs initial_q: "
                "the most that an agent can earn"
            )
        return dataclasses.replace(self, initial_q=task.goal_reward)
