"""Joint-state learners: each agent's state is everyone's cell, but it chooses only its own action.

Optimism and replay are not Arai and Xu's. They are here for a fair comparison with `residual-q`.
"""

import dataclasses
from typing import Annotated, NamedTuple, Self

from pettingzoo import ParallelEnv
from pydantic import Field

from baselines.algorithm import Arrays
from baselines.config.settings import settings
from baselines.envs.spaces import task_beneath
from baselines.runs.arrays import under
from baselines.tabular import q_learning
from baselines.tabular.dyna import (
    MOST_REPLAYS,
    TERMINAL,
    check_model,
    learn_step,
    new_model,
    plan,
)
from baselines.tabular.learner import TabularLearner
from baselines.tabular.policy import TabularPolicy
from baselines.tabular.q_learning import QPolicy
from baselines.tabular.steps import Method
from baselines.tabular.table import Table, has_room, table_arrays, visit_row
from hetero_mazes.engine import Ints, Record, jitable
from hetero_mazes.validation import Count


class DynaMemory(NamedTuple):
    q: Table
    model: Table
    gamma: float
    replays: int


@jitable
def update(
    memory: DynaMemory, agent: int, agent_state: Record, observation: Ints, is_last: bool
) -> None:
    q, model, gamma, replays = memory
    next_row = TERMINAL if is_last else visit_row(q, agent, observation, True)
    learn_step(model, q, agent, agent_state, next_row, agent_state.pending_reward, gamma)
    plan(model, q, agent, agent_state, replays, gamma)


@jitable
def room_for_a_step(memory: DynaMemory) -> bool:
    return has_room(memory.q) and has_room(memory.model)


class DynaPolicy(QPolicy):
    method = Method(room_for_a_step, q_learning.act, update)

    def new_memory(self) -> DynaMemory:  # type: ignore[override]
        q, model = super().new_memory().q, new_model(self.num_agents)
        return DynaMemory(q, model, self.config.gamma, self.config.replays)

    def load_state_dict(self, arrays: Arrays) -> None:
        """A run without replay has no model, and can still be gone on from."""
        super().load_state_dict(under("model", table_arrays(new_model(self.num_agents))) | arrays)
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
        return DynaPolicy if self.replays else QPolicy

    def _with_defaults_for(self, env: ParallelEnv | None) -> Self:
        if env is None or not self.optimistic or self.initial_q is not None:
            return TabularLearner._with_defaults_for(self, env)
        if (task := task_beneath(env)) is None:
            raise ValueError(
                "on an env that is not a maze, optimistic needs initial_q: "
                "the most that an agent can earn"
            )
        return dataclasses.replace(self, initial_q=task.goal_reward)
