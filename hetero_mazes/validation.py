"""Checking what users give us, with errors that name the cause and the way out."""

import difflib
import operator
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError

from hetero_mazes.limits import MAX_COUNT

T = TypeVar("T")


class MaybeThousands(float):
    """A number typed like 50.000, which in much of the world is fifty thousand."""


def whole_number(value: Any, name: str, least: int = 0, most: int = MAX_COUNT) -> int:
    """`value` as an int within bounds. `2e6` and NumPy's integers count; `True` does not."""
    if isinstance(value, MaybeThousands):
        raise ValueError(
            f"{name} {value:.3f} is ambiguous; write {value:.0f} or {value:.0f}_000".lstrip()
        )
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ValueError(f"{name} must be a whole number, not {value!r}".lstrip())
    if not least <= value <= most:
        bound = f"at least {least:,}" if value < least else f"at most {most:,}"
        raise ValueError(f"{name} must be {bound}, not {value:,}".lstrip())
    return operator.index(value)


def _not_text_or_truth(value: Any) -> Any:
    if isinstance(value, str | bool):
        raise ValueError(f"must be a number, not {value!r}")
    return value


Count = Annotated[int, BeforeValidator(lambda value: whole_number(value, ""))]
Positive = Annotated[int, BeforeValidator(lambda value: whole_number(value, "", least=1))]
Real = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_text_or_truth)]
Fraction = Annotated[Real, Field(ge=0, le=1)]


def unknown(kind: str, name: object, valid: Iterable[str]) -> ValueError:
    """The error for a misspelt name, which offers the nearest valid one."""
    names = list(valid)
    folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f"did you mean {folded[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names)}"
    return ValueError(f"unknown {kind} {name!r}; {hint}")


def refuse_unknown(kind: str, given: Iterable[str], valid: Iterable[str]) -> None:
    """Raise for the first of the `given` names that is not `valid`."""
    names = list(valid)
    for name in given:
        if name not in names:
            raise unknown(kind, name, names)


def validated(model: type[T], values: Mapping[str, Any]) -> T:
    """Build a pydantic class, turning its report into one line about the first mistake."""
    try:
        return model(**values)
    except ValidationError as report:
        error = report.errors()[0]
        if error["type"] == "value_error":
            cause = str(error["ctx"]["error"])
        elif error["type"] == "missing":
            cause = "is required"
        else:
            cause = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}"
        raise ValueError(f"{error['loc'][0]}: {cause}" if error["loc"] else cause) from None


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any `ValueError` from the block."""
    try:
        yield
    except ValueError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise ValueError(f"{place}{joint}{error}") from None
