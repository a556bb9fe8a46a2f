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
Layer = Callable[..., Tensor]


@dataclass(frozen=True)
class Blueprint:
    """The shape of one network."""

    inputs: int
    actions: int
    units: int
    lstm: LstmPlace | None = None  # "hidden" replaces the last hidden layer; the others add one
    depth: int = 1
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
                    layers += nn.Linear(width, plan.units), nn.ReLU(inplace=True)
            return layers

        def head(place: LstmPlace, outputs: int) -> list[nn.Module]:
            recurrent = [Lstm(plan.units, plan.units)] if plan.lstm == place else []
            return [*recurrent, nn.Linear(plan.units, outputs)]

        trunk, policy, value = hidden(plan.inputs), head("policy", plan.actions), head("value", 1)
        if plan.separate_critic or plan.state_inputs:
            trunk, policy = [], trunk + policy
            value = hidden(plan.state_inputs or plan.inputs) + value
        self.trunk, self.policy, self.value = map(nn.ModuleList, (trunk, policy, value))
        self._trunk, self._policy, self._value = map(_direct, (trunk, policy, value))

        self.lstms = [layer for layer in self.modules() if isinstance(layer, Lstm)]
        for slot, layer in enumerate(self.lstms):
            layer.slot = slot
        self._value_remembers = any(isinstance(layer, Lstm) for layer in value)

    @property
    def is_recurrent(self) -> bool:
        return bool(self.lstms)

    def new_memory(self, rows: int) -> Tensor:
        """The state at an episode's start: (LSTMs, 2, rows, units), for outputs and cells."""
        memory = self.centre.new_zeros(len(self.lstms), 2, self.blueprint.units, rows)
        return memory.mT  # laid out as `Lstm.step` gets its gates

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


def _direct(layers: list[nn.Module]) -> list[Layer]:
    """The layers as plain calls. A module's own look-ups cost more than a small layer does."""

    def call(layer: nn.Module) -> Layer:
        if type(layer) is nn.Linear:
            return partial(nn.functional.linear, weight=layer.weight, bias=layer.bias)
        return torch.relu_ if type(layer) is nn.ReLU and layer.inplace else layer

    return [call(layer) for layer in layers]


def _through(
    layers: list[Layer], signal: Tensor, recur: Callable[[Lstm, Tensor], Tensor]
) -> Tensor:
    for layer in layers:
        signal = recur(layer, signal) if isinstance(layer, Lstm) else layer(signal)
    return signal
