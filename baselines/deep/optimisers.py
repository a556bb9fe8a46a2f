"""RMSprop and Adam over a network's weights as one vector, which spares a call for each layer."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

from baselines.algorithm import Arrays
from baselines.deep.batches import Array
from baselines.runs.arrays import fill

_RMSPROP_DECAY, _RMSPROP_EPSILON = 0.99, torch.tensor(0.1)
_ADAM_EPSILON = 1e-5


class FlatWeights:
    """Makes a network's parameters views of one `vector`."""

    def __init__(self, network: nn.Module) -> None:
        self.parameters = list(network.parameters())
        self.vector = parameters_to_vector(self.parameters).detach()
        vector_to_parameters(self.vector, self.parameters)


def flat_gradients(loss: Tensor, networks: Sequence[FlatWeights]) -> list[Tensor]:
    parts = iter(torch.autograd.grad(loss, [p for each in networks for p in each.parameters]))
    return [torch.cat([next(parts).ravel() for _ in each.parameters]) for each in networks]


def new_squares(count: int) -> Array:
    """RMSprop's mean squared gradients. They have ε added already, which spares a pass."""
    return np.full(count, _RMSPROP_EPSILON.item(), np.float32)


def rmsprop(
    weights: Array, squares: Array, gradient: Tensor, learning_rate: float, max_norm: float
) -> None:
    """One step, in arrays that processes may share. Unlike in torch, ε is inside the root."""
    length = float(gradient.dot(gradient)) ** 0.5
    if not math.isfinite(length):
        raise ValueError("training diverged; lower learning_rate, or scale the rewards down")
    clip = max_norm / max(length, max_norm)
    latest = torch.addcmul(_RMSPROP_EPSILON, gradient, gradient, value=clip**2)
    means = torch.from_numpy(squares).lerp_(latest, 1 - _RMSPROP_DECAY)
    scales = torch.rsqrt(means, out=latest)
    torch.from_numpy(weights).addcmul_(gradient, scales, value=-learning_rate * clip)


class Adam:
    def __init__(self, network: nn.Module, learning_rate: float, max_norm: float) -> None:
        self._weights, self._max_norm = FlatWeights(network), max_norm
        self._vector = self._weights.vector
        self._adam = torch.optim.Adam([self._vector], learning_rate, eps=_ADAM_EPSILON, fused=True)

    def descend(self, loss: Tensor) -> None:
        (self._vector.grad,) = flat_gradients(loss, [self._weights])
        if not clip_grad_norm_(self._vector, self._max_norm, foreach=False).isfinite():
            raise ValueError("training diverged; lower learning_rate, or scale the observations")
        self._adam.step()

    def arrays(self) -> Arrays:
        return {name: x.numpy(force=True) for name, x in self._adam.state[self._vector].items()}

    def take(self, arrays: Arrays) -> None:
        """Torch's fused step trusts these sizes, and the arrays may come from a file."""
        shapes = {"step": (), "exp_avg": self._vector.shape, "exp_avg_sq": self._vector.shape}
        checked = {name: np.empty(shape, np.float32) for name, shape in shapes.items()}
        fill(checked, arrays)
        state = {0: {name: torch.from_numpy(values) for name, values in checked.items()}}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})
