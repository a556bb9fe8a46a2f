"""PettingZoo's turn-by-turn interface, over the parallel one."""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from hetero_mazes.envs.parallel import parallel_env
from hetero_mazes.registry import DEFAULT_TASK, TaskLike


def env(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> AECEnv:
    """A PettingZoo `AECEnv`. All agents move once the last has chosen."""
    return _InOrder(_CheckedTurns(parallel_env(task, **keywords)))


class _CheckedTurns(parallel_to_aec_wrapper):  # type: ignore[misc]
    """PettingZoo's wrapper alone would blame a bad action on the last agent's turn, for ever."""

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            action = self.env.checked_action(agent, action)
        elif action is not None:
            raise ValueError(f"{agent} has finished, so its action must be None, not {action!r}")
        super().step(action)

    def observe(self, agent: str) -> Any:
        return super().observe(agent).copy()  # the wrapper would hand out one array twice


class _InOrder(OrderEnforcingWrapper):  # type: ignore[misc]
    """Makes a step out of order an error, as in the parallel env; PettingZoo's only warns."""

    def step(self, action: Any) -> None:
        if self._has_reset and not self.env.agents:
            raise RuntimeError("the episode is over; call reset()")
        super().step(action)

    def __str__(self) -> str:
        return str(self.env)
