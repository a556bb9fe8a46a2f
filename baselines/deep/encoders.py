"""Encoders: the layers that turn a batch of observations into features."""

import math
from typing import Any

from torch import Tensor, nn

from baselines.config.user_code import already_imported, import_named
from hetero_mazes.validation import refuse_unknown


class Mlp(nn.ModuleList):
    """Dense layers, each followed by a ReLU. With none, it passes its inputs on."""

    def __init__(self, inputs: int, units: int, layers: int) -> None:
        super().__init__(nn.Linear(units if i else inputs, units) for i in range(layers))

    def forward(self, features: Tensor) -> Tensor:
        for layer in self:
            features = layer(features).relu()
        return features


class Cnn(nn.Sequential):
    """Two 3×3 convolutions and a dense layer. A user's encoder takes the same arguments."""

    def __init__(self, shape: tuple[int, ...], units: int, filters: int = 16) -> None:
        if len(shape) != 3:
            raise ValueError(f"cnn needs views that are all (channels, rows, cols), not {shape}")
        first, second = (nn.Conv2d(size, filters, 3, padding=1) for size in (shape[0], filters))
        dense = Mlp(filters * math.prod(shape[1:]), units, layers=1)
        super().__init__(first, nn.ReLU(), second, nn.ReLU(), nn.Flatten(), dense)


_BUILT_IN = {"mlp": None, "cnn": Cnn}


def encoder_class(encoder: Any) -> type[nn.Module] | None:
    """The class that the setting stands for, or `None` for the learner's own dense layers."""
    if isinstance(encoder, str) and ":" not in encoder:
        refuse_unknown("encoder", [encoder], [*_BUILT_IN, "my_module:MyEncoder"])
        return _BUILT_IN[encoder]
    if isinstance(encoder, str):
        encoder = already_imported(encoder) or import_named(encoder, "encoder")
    if not (isinstance(encoder, type) and issubclass(encoder, nn.Module)):
        raise ValueError(f"must be a subclass of nn.Module, taking (shape, units), not {encoder!r}")
    return encoder


def encoder_name(encoder: Any) -> Any:
    """The setting as a run records it."""
    found = encoder_class(encoder)
    return f"{found.__module__}:{found.__qualname__}" if found is encoder and found else encoder
