"""An agent's network: an encoder, an optional recurrent layer, and heads.

A *row* is one agent in one env. Every layer is an ordinary module, to hook or to replace.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from baselines.deep.distinct import DistinctRows
from baselines.deep.encoders import Mlp

LstmPlace = Literal["hidden", "policy", "value"]
Flags = NDArray[np.bool_]
RnnState = dict[str, Tensor]  # by recurrent layer, each (rows, its state_size)


@dataclass(frozen=True)
class NetworkConfig:
    inputs: int  # the view, then anything else that the agent is told
    actions: int
    units: int
    layers: int = 1
    lstm: LstmPlace | None = None  # "hidden" replaces the last dense layer; the others add one
    critic: Literal["shared", "separate"] | None = "shared"  # whether it has its own encoder
    state_inputs: int = 0  # if any, a separate critic reads the global state and not the view
    grid: tuple[int, ...] = ()  # the view as (channels, rows, cols), if it is known
    input_gain: float | None = None  # if set, inputs are centred and multiplied by this

    @property
    def rough_size(self) -> int:
        """About how many weights it has."""
        width = self.inputs + self.state_inputs + self.layers * self.units + self.actions
        return width * self.units * (4 if self.lstm else 1)


class Network(nn.Module):
    """`action_head` gives a score for each action: a logit, or a Q-value."""

    def __init__(self, config: NetworkConfig, encoder: type[nn.Module] | None = None) -> None:
        super().__init__()
        self.config, units = config, config.units
        self._grid = config.grid if encoder else ()
        self.centering = Centering(config.inputs, config.input_gain) if config.input_gain else None
        self.encoder, width = self._encoder(encoder, config.inputs)
        self.rnn, width = _lstm_if(config.lstm == "hidden", width, units)
        self.policy_rnn, policy_width = _lstm_if(config.lstm == "policy", width, units)
        self.action_head: nn.Module = nn.Linear(policy_width, config.actions)

        self.value_encoder: nn.Module | None = None
        is_recurrent = config.lstm == "value"
        if config.critic == "separate":
            inputs, is_recurrent = config.state_inputs, config.lstm in ("hidden", "value")
            kind = None if inputs else encoder
            self.value_encoder, width = self._encoder(kind, inputs or config.inputs)
        self.value_rnn, width = _lstm_if(is_recurrent, width, units)
        self.value_head: nn.Module | None = nn.Linear(width, 1) if config.critic else None

    def forward(
        self,
        observations: Tensor,
        rnn_state: RnnState,
        starts: Flags | None = None,
        states: Tensor | None = None,
        with_values: bool = True,
    ) -> tuple[Tensor, Tensor | None, RnnState]:
        """Scores, values and the next `rnn_state`, for one step's `observations` (rows, inputs).

        Given `starts` (steps, rows), they are (steps × rows, inputs); `Inputs.unroll` does that.
        """
        rnn_state = dict(rnn_state)
        inputs = observations if self.centering is None else self.centering(observations)
        inputs = self._as_grid(inputs) if self._grid else inputs
        features = self.encoder(inputs)
        if self.rnn is not None:
            features, rnn_state["rnn"] = self.rnn(features, rnn_state["rnn"], starts)
        policy_features = features
        if self.policy_rnn is not None:
            state = rnn_state["policy_rnn"]
            policy_features, rnn_state["policy_rnn"] = self.policy_rnn(features, state, starts)
        scores = self.action_head(policy_features)
        if not with_values or self.value_head is None:
            return scores, None, rnn_state

        if self.value_encoder is not None:
            features = self.value_encoder(inputs if states is None else states)
        if self.value_rnn is not None:
            state = rnn_state["value_rnn"]
            features, rnn_state["value_rnn"] = self.value_rnn(features, state, starts)
        return scores, self.value_head(features).squeeze(1), rnn_state

    def initial_state(self, rows: int) -> RnnState:
        rnns: Any = ((n, layer) for n, layer in self.named_children() if n.endswith("rnn"))
        return {name: next(rnn.parameters()).new_zeros(rows, rnn.state_size) for name, rnn in rnns}

    def _as_grid(self, inputs: Tensor) -> Tensor:
        """Each input beyond the view becomes a constant channel."""
        size = math.prod(self._grid)
        others = inputs[:, size:, None, None].expand(-1, -1, *self._grid[1:])
        return torch.cat([inputs[:, :size].reshape(-1, *self._grid), others], dim=1)

    def _encoder(self, kind: type[nn.Module] | None, inputs: int) -> tuple[nn.Module, int]:
        """With the number of features that it gives."""
        if kind is None:
            layers = self.config.layers - (self.config.lstm == "hidden")
            return Mlp(inputs, self.config.units, layers), self.config.units if layers else inputs
        batch = self._as_grid(torch.zeros(2, inputs)) if self._grid else torch.zeros(2, inputs)
        encoder = kind(tuple(batch.shape[1:]), self.config.units)
        shape = tuple(encoder(batch).shape)
        if len(shape) != 2 or shape[0] != len(batch):
            raise ValueError(f"an encoder must give (batch, features), but 2 views gave {shape}")
        return encoder, shape[1]


class Centering(nn.Module):
    """Most of a view never changes. Without its mean, the rest stands out."""

    mean: Tensor  # the trainer sets it

    def __init__(self, inputs: int, gain: float) -> None:
        super().__init__()
        self.gain = gain
        self.register_buffer("mean", torch.zeros(inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean).mul_(self.gain)


class Lstm(nn.LSTM):
    """An LSTM whose state, the output and the cell side by side, is zero at an episode's start."""

    @property
    def state_size(self) -> int:
        return 2 * self.hidden_size

    def forward(  # type: ignore[override]
        self, features: Tensor, state: Tensor, starts: Flags | None
    ) -> tuple[Tensor, Tensor]:
        """Outputs, and after a single step the next state. After a sequence, that is empty."""
        if starts is None:
            output, cell = torch.lstm_cell(features, state.chunk(2, dim=1), *self.all_weights[0])
            return output, torch.cat([output, cell], dim=1)

        # nn.LSTM cannot be reset midway. So it runs through each row's first episode, and then
        # through all later ones side by side, each from a zero state.
        (steps, rows), time = starts.shape, np.arange(len(starts))[:, None]
        began = np.maximum.accumulate(time * starts)
        state = state * torch.as_tensor(~starts[0, :, None], device=state.device)
        output, cell = (half.contiguous() for half in state[None].chunk(2, dim=2))
        first = features.view(steps, rows, -1)[: (began == 0).sum(axis=0).max()]
        outputs = super().forward(first, (output, cell))[0].flatten(0, 1)
        if not began.any():
            return outputs, state[:0]
        t, row = began.nonzero()
        episodes, episode = np.unique(began[t, row] * rows + row, return_inverse=True)
        position = t - began[t, row]
        padded = np.zeros((position.max() + 1, len(episodes)), np.int64)
        padded[position, episode] = t * rows + row
        places = np.arange(steps * rows)
        places[t * rows + row] = len(outputs) + position * len(episodes) + episode
        later = super().forward(features[torch.from_numpy(padded)])[0]
        outputs = torch.cat([outputs, later.flatten(0, 1)])
        return outputs.index_select(0, torch.as_tensor(places, device=state.device)), state[:0]


def _lstm_if(wanted: bool, inputs: int, units: int) -> tuple[Lstm | None, int]:
    return (Lstm(inputs, units), units) if wanted else (None, inputs)


@dataclass
class Inputs:
    """What a network read over some steps, to run it through them again."""

    observations: Tensor  # (steps, rows, inputs)
    states: Tensor | None  # the same, for a critic that reads the global state
    rnn_state: RnnState  # before the first step
    starts: Flags  # (steps, rows): this observation is an episode's first

    def unroll(self, network: Network, index: Any = None) -> tuple[Tensor, Tensor]:
        """Scores (steps, rows, actions) and values (steps, rows), which are 0 without a critic.

        `index` picks a minibatch. With memory it picks rows. Without, it picks single steps of
        rows, numbered step by step, and these are given back as one step.
        """
        if self.rnn_state:
            rows = slice(None) if index is None else index
            shape = self.starts[:, rows].shape
            observations, *states = (part[:, rows].flatten(0, 1) for part in self._parts)
            rnn_state = {name: state[rows] for name, state in self.rnn_state.items()}
            scores, values, _ = network(observations, rnn_state, self.starts[:, rows], *states)
        else:
            shape = self.starts.shape if index is None else (1, len(index))
            distinct, places = zip(*(part.select(index) for part in self._distinct), strict=True)
            scores, values, _ = network(distinct[0], {}, None, *distinct[1:])
            scores = scores.index_select(0, places[0])
            values = None if values is None else values.index_select(0, places[-1])
        values = scores.new_zeros(shape) if values is None else values.view(shape)
        return scores.view(*shape, scores.shape[1]), values

    @property
    def _parts(self) -> list[Tensor]:
        return [part for part in (self.observations, self.states) if part is not None]

    @cached_property
    def _distinct(self) -> list[DistinctRows]:
        return [DistinctRows(part.flatten(0, 1)) for part in self._parts]
