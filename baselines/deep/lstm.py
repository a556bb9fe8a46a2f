"""An LSTM layer that forgets everything between episodes."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Flags = NDArray[np.bool_]

_SHUT = -1e4  # a gate given this is exactly 0, and so is its gradient


class Lstm(nn.Module):
    """`nn.LSTM` is much faster over a whole sequence than step by step, but cannot be reset midway.

    So a blank step goes between episodes, at which one extra input shuts the input and forget
    gates. That leaves both the cell and the output at exactly 0.
    """

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.slot = 0  # its place in the network's memory
        self.cells = nn.LSTM(inputs + 1, units)
        self._packed: Tensor | None = None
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
        """One step of each row, which moves `memory` on in place."""
        output, cell = memory[self.slot].unbind()
        if self._packed is None:
            from_input, *others = self.cells.parameters()
            output[:], cell[:] = torch.lstm_cell(
                inputs, (output, cell), from_input[:, :-1], *others
            )
            return output
        joined = torch.cat([inputs, output, torch.ones(len(inputs), 1)], dim=1)
        gates = nn.functional.linear(self._packed, joined).to_dense().sigmoid_()
        let_in, keep, news, let_out = gates.T.chunk(4, dim=1)
        cell.mul_(keep).addcmul_(let_in, news, value=2).sub_(let_in)
        torch.add(cell, cell, out=output).sigmoid_()
        return output.add_(output).mul_(let_out).sub_(let_out)

    @contextmanager
    def packed(self) -> Iterator[None]:
        """Halves the cost of `step` on a CPU, for as long as the weights stay as they are.

        oneDNN multiplies faster than torch's BLAS, and tanh(x) is quicker as 2 sigmoid(2x) - 1.
        """
        from_input, from_output, bias, other_bias = (p.detach() for p in self.cells.parameters())
        if bias.is_cpu and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
            weights = torch.cat([from_input[:, :-1], from_output, (bias + other_bias)[:, None]], 1)
            weights.chunk(4)[2].mul_(2)
            self._packed = weights.to_mkldnn()
        try:
            yield
        finally:
            self._packed = None
