"""PettingZoo's turn-by-turn interface, over the parallel one."""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from hetero_mazes.envs.parallel import parallel_env
from hetero_mazes.registry import DEFAULT_TASK, TaskLike


def env(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> AECEnv:
    """A PettingZoo `AECEnv`. All agents move once the last has chosen."""
    return AecEnv(parallel_env(task, **keywords))


class AecEnv(parallel_to_aec_wrapper):  # type: ignore[misc]
    """Checks each action as it is given: the wrapper alone would blame the last agent, for ever.

    It also checks the order of calls, as `OrderEnforcingWrapper` would at thrice a turn's cost.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.agents: list[str] = []
        self._has_reset = False

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        super().reset(seed, options)
        self._has_reset = True

    def _require_reset(self) -> None:
        if not self._has_reset:
            raise RuntimeError("call reset() first")

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._require_reset()
        return super().agent_iter(max_iter)

    def observe(self, agent: str) -> Any:
        self._require_reset()
        return self._observations[agent].copy()  # the wrapper would hand out one array twice

    def step(self, action: Any) -> None:
        if not self.agents:
            self._require_reset()
            raise RuntimeError("the episode is over; call reset()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            action = self.env.checked_action(agent, action)
        elif action is not None:
            raise ValueError(f"{agent} has finished, so its action must be None, not {action!r}")
        super().step(action)
