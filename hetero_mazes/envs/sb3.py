"""The way into Stable-Baselines3, which is imported, with PyTorch, only when it is asked for."""

from typing import TYPE_CHECKING, Any

from hetero_mazes.envs.vector import vector_env
from hetero_mazes.extras import require_extra
from hetero_mazes.registry import DEFAULT_TASK, TaskLike

if TYPE_CHECKING:
    from hetero_mazes.envs.sb3_slots import SlotEnv


def sb3_env(
    task: TaskLike = DEFAULT_TASK, num_envs: int = 1, agent_id: bool = False, **keywords: Any
) -> "SlotEnv":
    """An SB3 `VecEnv` with a slot for each agent of `num_envs` copies, for one shared policy.

    `agent_id` appends a one-hot identity to each view. The rest is as for `vector_env`.
    """
    require_extra("sb3")
    from hetero_mazes.envs.sb3_slots import SlotEnv

    return SlotEnv(vector_env(task, num_envs, **keywords), agent_id)
