"""An actor-critic network, with an LSTM in any of Uwano's three places or in none.

A network runs two ways through the same layers: `step` for acting, and `forward` over a whole
rollout for learning. A *row* is one agent in one copy of the env.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

LstmPlace = Literal["hidden", "policy", "value"]
Flags = NDArray[np.bool_]

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}
_SHUT = -1e4  # a gate given this is exactly 0, and so is its gradient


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


class Lstm(nn.Module):
    """An LSTM that forgets everything between episodes.

    `nn.LSTM` is much faster over a whole sequence than step by step, but cannot be reset midway.
    So a blank step goes between episodes, at which one extra input shuts the input and forget
    gates. That leaves both the cell and the output at exactly 0.
    """

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.slot = 0  # its place in the network's memory
        self.cells = nn.LSTM(inputs + 1, units)
        with torch.no_grad():
            self.cells.get_parameter("weight_ih_l0")[: 2 * units, -1] = _SHUT

    def forward(self, inputs: Tensor, memory: Tensor, starts: Flags) -> Tensor:
        steps, rows, width = inputs.shape
        times = np.arange(steps)[:, None] + starts.cumsum(axis=0)
        places = torch.from_numpy(times * rows + np.arange(rows)).ravel().to(inputs.device)
        spaced = inputs.new_zeros((int(times.max()) + 1) * rows, width + 1)
        spaced[:, -1] = 1
        spaced = spaced.index_copy(0, places, nn.functional.pad(inputs.flatten(0, 1), (0, 1)))
        output, cell = memory[self.slot, :, None].contiguous()
        outputs: Tensor = self.cells(spaced.view(-1, rows, width + 1), (output, cell))[0]
        return outputs.flatten(0, 1).index_select(0, places).view(steps, rows, -1)

    def step(self, inputs: Tensor, memory: Tensor) -> Tensor:
        from_input, from_output, *biases = self.cells.parameters()
        output, cell = memory[self.slot]
        new = torch.lstm_cell(inputs, (output, cell), from_input[:, :-1], from_output, *biases)
        output[:], cell[:] = new
        return new[0]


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

        self._lstms = [layer for layer in self.modules() if isinstance(layer, Lstm)]
        for slot, layer in enumerate(self._lstms):
            layer.slot = slot
        self._value_remembers = any(isinstance(layer, Lstm) for layer in value)

    @property
    def is_recurrent(self) -> bool:
        return bool(self._lstms)

    def new_memory(self, rows: int) -> Tensor:
        """The state at an episode's start: (LSTMs, 2, rows, units), for outputs and cells."""
        return self.centre.new_zeros(len(self._lstms), 2, rows, self.blueprint.units)

    def forward(
        self, views: Tensor, memory: Tensor, starts: Flags, states: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits and values for `views` (steps, rows, inputs), from `memory` as it was before them.

        `starts` (steps, rows) marks each episode's first step. Without an LSTM, `memory` and
        `starts` are not read, and `views` may have any leading axes.
        """

        def recur(layer: Lstm, inputs: Tensor) -> Tensor:
            return layer.forward(inputs, memory, starts)

        features = _through(self.trunk, self._centred(views), recur)
        values = _through(self.value, features if states is None else states, recur)
        return _through(self.policy, features, recur), values.squeeze(-1)

    def step(
        self, views: Tensor, memory: Tensor, states: Tensor | None = None, valued: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """Logits for `views` (rows, inputs), and values if `valued`. Moves `memory` on in place."""

        def recur(layer: Lstm, inputs: Tensor) -> Tensor:
            return layer.step(inputs, memory)

        features, values = _through(self.trunk, self._centred(views), recur), None
        if valued or (self._value_remembers and not self.blueprint.state_inputs):
            values = _through(self.value, features if states is None else states, recur)[:, 0]
        return _through(self.policy, features, recur), values

    def _centred(self, views: Tensor) -> Tensor:
        gain = self.blueprint.input_gain
        return (views - self.centre).mul_(gain) if gain else views


def _through(
    layers: nn.ModuleList, signal: Tensor, recur: Callable[[Lstm, Tensor], Tensor]
) -> Tensor:
    for layer in layers:
        signal = recur(layer, signal) if isinstance(layer, Lstm) else layer.forward(signal)
    return signal
