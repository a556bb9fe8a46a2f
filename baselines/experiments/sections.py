"""The parts of a report, as plain data. All of their text is shown as text, never as markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

FIGURES = "figures"  # the folder for pictures, beside report.html


@dataclass(frozen=True)
class Picture:
    path: Path  # a PNG or a GIF
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    table: pd.DataFrame | None = None  # of text; a cell's later lines are its small print
    pictures: Sequence[Picture] = ()


def picture_path(out: Path, *words: object) -> Path:
    """A safe name, without a suffix, in the figures folder. Only the words' letters are kept."""
    (out / FIGURES).mkdir(parents=True, exist_ok=True)
    parts = (re.sub(r"[^a-z0-9]+", "-", str(word).lower())[:40].strip("-") for word in words)
    return out / FIGURES / "-".join(filter(None, parts))
