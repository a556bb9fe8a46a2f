"""A sweep's folder: where each run lies, and which runs make up the present study.

A condition's folder ends in its fingerprint. So edited settings lead to another folder, and the old
runs stay as they are; an edited label leads to the same one.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, StringConstraints

from baselines.runs.files import replacing
from hetero_mazes.validation import located

if TYPE_CHECKING:
    from baselines.experiments.study import Study

INDEX, RUNS = "sweep.json", "runs"


class Listing(BaseModel):
    label: str
    task: str
    folder: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]


class Index(BaseModel):
    """What `sweep.json` holds."""

    format_version: Literal[1] = 1
    title: str
    seeds: list[int]
    conditions: list[Listing]


def write_index(study: "Study", out: Path) -> Index:
    folders = {path.name.rpartition("_")[2]: path.name for path in sorted(out.glob(f"{RUNS}/*_*"))}
    listings = []
    for each in study.conditions:
        fresh = f"{slug(each.task.name)}_{slug(each.label)}_{each.fingerprint}"
        folder = folders.setdefault(each.fingerprint, fresh)
        listings.append(Listing(label=each.label, task=each.task.name, folder=folder))
    index = Index(title=study.title, seeds=list(study.seeds), conditions=listings)
    with replacing(out / INDEX) as draft:
        draft.write_text(index.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return index


def read_index(out: Path) -> Index:
    with located(out / INDEX):
        return Index.model_validate_json((out / INDEX).read_text(encoding="utf-8-sig"))


def run_folder(out: Path, listing: Listing, seed: int) -> Path:
    return out / RUNS / listing.folder / f"seed-{seed}"


def failure_note(folder: Path) -> Path:
    """Why the run in `folder` last failed: one line, then any traceback."""
    return folder.with_name(f"{folder.name}.failure.txt")


def slug(text: str) -> str:
    """As much of `text` as is safe in a file's name on any system."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text)[:40].strip("-") or "x"
