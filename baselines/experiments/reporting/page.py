"""A report's sections, and the web page that holds them. Their text is never taken for markup."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2
import pandas as pd

from baselines.experiments.results import Results
from baselines.experiments.sweep_folder import slug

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
    """A safe name, without a suffix, in the figures folder."""
    (out / FIGURES).mkdir(parents=True, exist_ok=True)
    return out / FIGURES / "-".join(slug(str(word)).lower() for word in words)


def to_html(results: Results, sections: Sequence[Section]) -> str:
    template = files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["embedded"] = _embedded
    versions = {pair for run in results.runs for pair in run.versions.items()}
    return environment.from_string(template).render(
        results=results, sections=sections, versions=sorted(versions)
    )


def _embedded(path: Path) -> str:
    return f"data:image/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"
