"""Our answer to Arai and Xu's open problems: expand only the pairs of cells that need it.

An agent acts on Q = L(own cell) + the sum over the others of Δ(own cell, other's cell). L is the
task as if alone, and Δ, in residuals.py, is what one other agent costs. See docs/residual-q.md.
"""

import dataclasses
from typing import Annotated, Literal, Self

import numpy as np
from pettingzoo import ParallelEnv
from pydantic import Field

from baselines.algorithm import Arrays
from baselines.config.settings import settings
from baselines.envs.spaces import task_beneath
from baselines.tabular.action_selection import epsilon_greedy
from baselines.tabular.dyna import (
    MOST_REPLAYS,
    TERMINAL,
    check_model,
    is_in_model,
    learn_step,
    new_model,
    plan,
)
from baselines.tabular.learner import TabularLearner
from baselines.tabular.policy import TabularPolicy
from baselines.tabular.residuals import (
    ResidualMemory,
    ResidualRules,
    Scratch,
    learn_residuals,
    sum_values,
)
from baselines.tabular.steps import Method
from baselines.tabular.table import has_room, new_table, visit_row
from hetero_mazes.engine import NO_GOAL, Ints, Record, jitable
from hetero_mazes.validation import Count, Fraction, Real

LONGEST_WAIT = 5  # steps; the cap keeps one failed episode from dominating the mean
WAITS_AVERAGED = 100  # episodes
FIRST_WAIT = 2.0  # assumed before there is any to go by


@jitable
def act(
    memory: ResidualMemory,
    agent: int,
    agent_state: Record,
    observation: Ints,
    epsilon: float,
    learning: bool,
) -> int:
    agent_state.row = visit_row(memory.alone, agent, observation, learning)
    seen, values = memory.scratch.seen[agent], memory.scratch.values
    for i in range(len(seen)):
        seen[i] = observation[i]
    sum_values(memory, agent, agent_state, agent_state.row, observation, values)
    return epsilon_greedy(values, agent_state, epsilon)


@jitable
def update(
    memory: ResidualMemory, agent: int, agent_state: Record, observation: Ints, is_last: bool
) -> None:
    """L learns from steps without a collision, and then Δ from what L leaves unexplained."""
    alone, model, rules = memory.alone, memory.model, memory.rules
    collided = agent_state.collided and rules.expands
    # L models an agent that is alone, whose task ends at its own arrival and not at the team's.
    arrived = agent_state.goal != NO_GOAL and not collided
    next_row = TERMINAL if is_last or arrived else visit_row(alone, agent, observation, True)
    if not collided:
        reward = rules.goal_value if arrived else agent_state.pending_reward
        learn_step(model, alone, agent, agent_state, next_row, reward, rules.gamma)
    elif not is_in_model(model, agent, agent_state.row, agent_state.action):
        # Otherwise a move that is always refused would keep its optimistic value, and be retried.
        values = alone.values[agent, agent_state.row]
        values[agent_state.action] = (
            agent_state.pending_reward + rules.gamma * values[agent_state.action]
        )
    if rules.expands:
        learn_residuals(memory, agent, agent_state, observation, next_row)
    plan(model, alone, agent, agent_state, rules.replays, rules.gamma)


@jitable
def end_episode(memory: ResidualMemory, agent: int, agent_state: Record) -> None:
    """Keep the mean of how long the agent waits at its goal for the others."""
    wait = min(max(agent_state.waited - 1, 0), LONGEST_WAIT)
    memory.episodes[agent] += 1
    counted = min(memory.episodes[agent] + 1, WAITS_AVERAGED)
    memory.mean_wait[agent] += (wait - memory.mean_wait[agent]) / counted


@jitable
def room_for_a_step(memory: ResidualMemory) -> bool:
    return has_room(memory.alone) and has_room(memory.model) and has_room(memory.pairs)


class ResidualPolicy(TabularPolicy):
    method = Method(room_for_a_step, act, update, end_episode)

    def new_memory(self) -> ResidualMemory:
        config, agents, actions = self.config, self.num_agents, self.num_actions.max()
        return ResidualMemory(
            alone=new_table(agents, 1, actions, config.initial_q),
            model=new_model(agents),
            pairs=new_table(agents, 3, actions),
            mean_wait=np.full(agents, FIRST_WAIT),
            episodes=np.zeros(agents, np.int64),
            rules=ResidualRules(
                goal_value=config.goal_value,
                gamma=config.gamma,
                replays=config.replays,
                alpha=config.alpha,
                alpha_down=config.alpha_down,
                yielding=config.yielding,
                discounts_penalty=config.discount_penalty and config.goal_value > 0,
                expands=config.expand != "never" and self.width > 1,
                expands_when_blocked=config.expand == "blocked",
            ),
            scratch=Scratch(
                seen=np.zeros((agents, self.width), np.int64),
                values=np.zeros(actions),
                losses=np.zeros(self.width),
                suspicion=np.zeros(self.width, np.int64),
            ),
        )

    def expanded_pairs(self, agent: int) -> list[tuple[int, int, int]]:
        """Those with a row of Δ: own state, the other's place in the observation, and its state."""
        pairs = self.memory.pairs
        return sorted(map(tuple, pairs.keys[agent, 1 : pairs.counts[agent]].tolist()))

    def rows_of(self, agent: int) -> int:
        return int(self.state_sizes[agent, 0] + self.memory.pairs.counts[agent] - 1)

    def load_state_dict(self, arrays: Arrays) -> None:
        super().load_state_dict(arrays)
        memory = self.memory
        check_model(memory.model, memory.alone, self.num_actions)
        waits_fit = (memory.mean_wait >= 0) & (memory.mean_wait <= LONGEST_WAIT)
        if not (waits_fit & (memory.episodes >= 0)).all():
            raise ValueError("the saved policy is damaged: its waits are out of range")


@settings
class ResidualQ(TabularLearner):
    """Q-learning as if alone, plus a correction at each pair of cells where agents interfere."""

    policy_class = ResidualPolicy

    goal_value: Real | None = None
    """What reaching its goal is worth to an agent: by default the task's goal_reward."""
    initial_q: Real | None = None
    """The value at which L starts: by default goal_value, so that every action gets tried."""
    replays: Annotated[Count, Field(le=MOST_REPLAYS)] = 5
    """The remembered steps from which L learns again, for each real one."""
    alpha: Annotated[Fraction, Field(gt=0)] = 0.6
    """The rate at which Δ rises."""
    alpha_down: Fraction = 0.005
    """The rate at which Δ falls, for an agent that is always the last to arrive."""
    yielding: Fraction = 0.05
    """Added to that rate for each step that the agent usually waits for the others at its goal."""
    discount_penalty: bool = True
    """Discount a collision's penalty as the goal is discounted, to weigh alike near and far."""
    expand: Literal["blocked", "collided", "never"] = "blocked"
    """Make rows of Δ after collisions; blocked adds them before an agent that stands still."""

    def _with_defaults_for(self, env: ParallelEnv | None) -> Self:
        value = self.goal_value
        if value is None:
            value = 0.0 if env is None else _goal_reward(env)
        initial = value if self.initial_q is None else self.initial_q
        return dataclasses.replace(self, goal_value=value, initial_q=initial)


def _goal_reward(env: ParallelEnv) -> float:
    if (task := task_beneath(env)) is None:
        raise ValueError(
            "on an env that is not a maze, residual-q needs goal_value: "
            "the most that an agent can earn by reaching its goal"
        )
    return task.goal_reward
