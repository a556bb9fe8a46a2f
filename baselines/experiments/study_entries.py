"""One entry of a study's `algorithms` or `tasks`, and the variants that `vary` makes of it."""

import inspect
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hetero_mazes.formats.reading import swapped
from hetero_mazes.validation import located

MAX_LABEL = 200
NONE = "none"  # TOML has no word for it

Table = dict[str, Any]  # of TOML


@dataclass(frozen=True)
class Choices:
    """Values that are fixed, and lists of values to try in every combination."""

    fixed: Table
    varied: dict[str, list[Any]]

    @classmethod
    def read(cls, table: Any) -> "Choices":
        if not isinstance(table, Mapping):
            raise ValueError(f"must be a table, not {table!r}")
        fixed = dict(table)
        varied = fixed.pop("vary", {})
        if not isinstance(varied, Mapping):
            raise ValueError("vary must be a table of lists, such as vary = {alpha = [0.1, 0.3]}")
        for key, values in varied.items():
            if not isinstance(values, list | tuple) or not values:
                raise ValueError(f"vary.{key} must be a list of values to try, not {values!r}")
            if key in fixed:
                raise ValueError(f"{key} is both given and varied; keep one of the two")
        return cls(fixed, {key: list(values) for key, values in varied.items()})

    @property
    def keys(self) -> set[str]:
        return {*self.fixed, *self.varied}

    @property
    def count(self) -> int:
        return math.prod(map(len, self.varied.values()))

    def without(self, keys: set[str]) -> "Choices":
        return Choices(
            {key: value for key, value in self.fixed.items() if key not in keys},
            {key: values for key, values in self.varied.items() if key not in keys},
        )

    def over(self, shared: "Choices") -> "Choices":
        """These, and those of `shared` that they do not override."""
        budget = {"episodes", "total_steps"}  # two spellings of one choice
        rest = shared.without(self.keys | (budget if self.keys & budget else set()))
        return Choices(rest.fixed | self.fixed, rest.varied | self.varied)

    def variants(self, stem: str) -> Iterator[tuple[str, Table]]:
        """The label and the values of each combination."""
        for values in itertools.product(*self.varied.values()):
            chosen = dict(zip(self.varied, values, strict=True))
            yield _labelled(stem, chosen), self.fixed | chosen


@dataclass(frozen=True)
class Entry:
    name: str
    label: str | None
    choices: Choices

    @classmethod
    def read(cls, entry: Any, shared: Choices) -> "Entry":
        if isinstance(entry, str):
            entry = {"name": entry}
        if not isinstance(entry, Mapping):
            raise ValueError(f"must be a name, or a table with a name, not {entry!r}")
        rest = dict(entry)
        name, label = rest.pop("name", None), rest.pop("label", None)
        if name is None:
            raise ValueError("`name` is missing")
        if not isinstance(name, str):
            raise ValueError(f"name must be text, not {name!r}")
        if label is not None:
            with located("label"):
                label = one_line(label)
        return cls(name, label, Choices.read(rest).over(shared))


def one_line(text: Any) -> str:
    """A label or a title."""
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"must be some text, not {text!r}")
    if len(text) > MAX_LABEL or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError(f"must be one line of at most {MAX_LABEL} characters")
    return text


def _labelled(stem: str, values: Mapping[str, Any]) -> str:
    """Such as `joint-q (alpha=0.1)`."""
    pairs = ", ".join(f"{key}={_spelled(value)}" for key, value in values.items())
    return f"{stem} ({pairs})" if pairs else stem


def _spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled, value))}]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


@contextmanager
def hinting_at_vary(values: Table) -> Iterator[None]:
    """A list that is refused as one value was most likely meant as several."""
    try:
        yield
    except ValueError as error:
        key = str(error).partition(":")[0]
        if not isinstance(values.get(key), list) or repr(values[key]) not in str(error):
            raise
        hint = f"to try each, write vary = {{{key} = {values[key]}}}"
        raise ValueError(f"{error}; {hint}") from None


def with_nones(values: Table, constructor: type) -> Table:
    """Read "none" as `None` where `constructor` takes that; elsewhere it is an ordinary word."""
    optional = {
        name
        for name, parameter in inspect.signature(constructor).parameters.items()
        if parameter.default is None or re.search(r"\b(None|Optional)\b", str(parameter.annotation))
    }
    return {
        key: swapped(value, NONE, None) if key in optional else value
        for key, value in values.items()
    }
