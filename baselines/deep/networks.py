"""An actor-critic network, with an LSTM in any of Uwano's three places or in none.

A network runs two ways through the same layers: `step` for acting, and `forward` over a whole
rollout for learning. A *row* is one agent in one copy of the env.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from baselines.deep.lstm import Flags, Lstm

LstmPlace = Literal["hidden", "policy", "value"]

_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "tanh": nn.Tanh,
}


@dataclass(frozen=True)
class Blueprint:
    """The shape of one network."""

    inputs: int
    actions: int
    units: int
    lstm: LstmPlace | None = (
        None  # "hidden" takes the last hidden layer's place; the others add one
    )
    depth: int = 1
    activation: Literal["relu", "tanh"] = "relu"
    separate_critic: bool = False  # the value has hidden layers of its own
    state_inputs: int = 0  # if any, a separate critic reads the global state instead of the view
    input_gain: float | None = None  # if set, the input is this times (the view - `centre`)

    @property
    def rough_size(self) -> int:
        """About how many weights it has."""
        width = self.inputs + self.state_inputs + self.depth * self.units + self.actions
        return width * self.units * (4 if self.lstm else 1)


class Network(nn.Module):
    """A trunk, then a policy side and a value side. Each is a list of layers that work by rows."""

    centre: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = plan = blueprint
        self.register_buffer("centre", torch.zeros(plan.inputs if plan.input_gain else 0))

        def hidden(inputs: int) -> list[nn.Module]:
            layers: list[nn.Module] = []
            for depth, width in enumerate([inputs] + [plan.units] * (plan.depth - 1), start=1):
                if depth == plan.depth and plan.lstm == "hidden":
                    layers.append(Lstm(width, plan.units))
                else:
                    layers += nn.Linear(width, plan.units), _ACTIVATIONS[plan.activation]()
            return layers

        def head(place: LstmPlace, outputs: int) -> list[nn.Module]:
            recurrent = [Lstm(plan.units, plan.units)] if plan.lstm == place else []
            return [*recurrent, nn.Linear(plan.units, outputs)]

        trunk, policy, value = hidden(plan.inputs), head("policy", plan.actions), head("value", 1)
        if plan.separate_critic or plan.state_inputs:
            trunk, policy = [], trunk + policy
            value = hidden(plan.state_inputs or plan.inputs) + value
        self.trunk, self.policy, self.value = map(nn.ModuleList, (trunk, policy, value))
        self._trunk, self._policy, self._value = trunk, policy, value  # quicker to walk

        self.lstms = [layer for layer in self.modules() if isinstance(layer, Lstm)]
        for slot, layer in enumerate(self.lstms):
            layer.slot = slot
        self._value_remembers = any(isinstance(layer, Lstm) for layer in value)

    @property
    def is_recurrent(self) -> bool:
        return bool(self.lstms)

    def new_memory(self, rows: int) -> Tensor:
        """The state at an episode's start: (LSTMs, 2, rows, units), for outputs and cells."""
        return self.centre.new_zeros(
            len(self.lstms), 2, self.blueprint.units, rows
        ).mT  # as `step` likes

    def forward(
        self, views: Tensor, memory: Tensor, starts: Flags, states: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits and values for `views` (steps, rows, inputs), from `memory` as it was before them.

        `starts` (steps, rows) marks each episode's first step. Without an LSTM, `memory` and
        `starts` are not read, and `views` may have any leading axes.
        """

        def recur(layer: Lstm, inputs: Tensor) -> Tensor:
            return layer.forward(inputs, memory, starts)

        features = _through(self._trunk, self._centred(views), recur)
        values = _through(self._value, features if states is None else states, recur)
        return _through(self._policy, features, recur), values.squeeze(-1)

    def step(
        self, views: Tensor, memory: Tensor, states: Tensor | None = None, valued: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """Logits for `views` (rows, inputs), and values if `valued`. Moves `memory` on in place."""

        def recur(layer: Lstm, inputs: Tensor) -> Tensor:
            return layer.step(inputs, memory)

        features, values = _through(self._trunk, self._centred(views), recur), None
        if valued or (self._value_remembers and not self.blueprint.state_inputs):
            values = _through(self._value, features if states is None else states, recur)[:, 0]
        return _through(self._policy, features, recur), values

    def _centred(self, views: Tensor) -> Tensor:
        gain = self.blueprint.input_gain
        return (views - self.centre).mul_(gain) if gain else views


def _through(
    layers: list[nn.Module], signal: Tensor, recur: Callable[[Lstm, Tensor], Tensor]
) -> Tensor:
    for layer in layers:
        signal = recur(layer, signal) if isinstance(layer, Lstm) else layer.forward(signal)
    return signal
