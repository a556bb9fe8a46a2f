"""torch's Adam with gradient clipping, and a state that a checkpoint can hold."""

import torch
from torch import Tensor, nn


class Adam:
    def __init__(self, module: nn.Module, max_grad_norm: float) -> None:
        self._parameters = {n: p for n, p in module.named_parameters() if p.requires_grad}
        self._max_grad_norm = max_grad_norm
        self._adam = torch.optim.Adam(self._parameters.values(), eps=1e-5, fused=True)
        for parameter in self._parameters.values():  # torch would wait for the first step
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self._adam.state[parameter] = moments | {"step": parameter.new_zeros(())}

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = learning_rate
        loss.backward()  # type: ignore[no-untyped-call]
        if not nn.utils.clip_grad_norm_(self._parameters.values(), self._max_grad_norm).isfinite():
            raise ValueError("training diverged; lower learning_rate, or scale the observations")
        self._adam.step()
        self._adam.zero_grad()

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}/{part}": values
            for name, parameter in self._parameters.items()
            for part, values in self._adam.state[parameter].items()
        }
