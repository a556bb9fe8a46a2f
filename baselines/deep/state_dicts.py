"""Between the tensors and arrays that training changes in place, and the arrays of a file."""

from typing import Any

import torch

from baselines.algorithm import Arrays
from baselines.runs.arrays import fill


def as_arrays(state: dict[str, Any]) -> Arrays:
    """Copies, which training leaves alone."""
    return {
        name: (values.numpy(force=True) if torch.is_tensor(values) else values).copy()
        for name, values in state.items()
    }


def load_into(state: dict[str, Any], saved: Arrays) -> None:
    """Overwrite `state` in place, after checking the shapes and types of `saved`."""
    checked = as_arrays(state)
    fill(checked, saved)
    for name, values in state.items():
        values[...] = torch.from_numpy(checked[name]) if torch.is_tensor(values) else checked[name]
