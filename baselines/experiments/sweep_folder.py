"""A sweep's folder: where each run lies, and which runs make up the present study.

A condition's folder ends in its fingerprint. So edited settings lead to another folder, and the old
runs stay as they are; an edited label leads to the same one.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from baselines.experiments.study import Study, fingerprint
from baselines.runs import storage
from hetero_mazes.formats.reading import read_file
from hetero_mazes.validation import located, validated
from hetero_mazes.writing import output_file

INDEX, RUNS = "sweep.json", "runs"
_SAFE_NAME = r"^[A-Za-z0-9_-]+$"


class Listing(BaseModel):
    """A condition's names, and where its runs lie."""

    label: str
    task: str
    folder: Annotated[str, StringConstraints(pattern=_SAFE_NAME)]
    seeds: list[int]
    test_tasks: list[str] = []


class Index(BaseModel):
    """What `sweep.json` holds."""

    format_version: Literal[1, 2] = 2
    title: str
    conditions: list[Listing]


def is_finished(folder: Path) -> bool:
    """Whether the run that belongs in a sweep's `folder` is whole. Any other run is an error."""
    if not (folder / storage.HEADER).exists():
        return False
    header = storage.read_header(folder)
    if not folder.parent.name.endswith(fingerprint(header)) or folder.name != f"seed-{header.seed}":
        raise FileExistsError(f"{folder} holds some other run; move it away")
    return header.finished


def write_index(study: Study, out: Path, force: bool) -> Index:
    names = sorted(path.name for path in out.glob(f"{RUNS}/*_*"))
    folders = {name.rpartition("_")[2]: name for name in names if re.match(_SAFE_NAME, name)}
    listings = []
    for each in study.conditions:
        fresh = f"{slug(each.task.name)}_{slug(each.label)}_{each.fingerprint}"
        folder = folders.setdefault(each.fingerprint, fresh)
        listings.append(
            Listing(
                label=each.label,
                task=each.task.name,
                folder=folder,
                seeds=list(each.seeds),
                test_tasks=[task.name for task in each.test_tasks],
            )
        )
    index = Index(title=study.title, conditions=listings)
    with output_file(out / INDEX, force or _has_first_index(out)) as draft:
        draft.write_text(index.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return index


def _has_first_index(out: Path) -> bool:
    """Format version 1 kept no hashes, so its index is ours if it is just as we wrote them."""
    try:
        index = read_index(out)
    except (OSError, ValueError):
        return False
    text = index.model_dump_json(indent=2, exclude_unset=True) + "\n"
    return index.format_version == 1 and text == read_file(out / INDEX)


def read_index(out: Path) -> Index:
    with located(out / INDEX):
        fields = json.loads(read_file(out / INDEX))
        if not isinstance(fields, dict):
            raise ValueError("this is not the index of a sweep")
        return validated(Index, fields)


def run_folder(out: Path, listing: Listing, seed: int) -> Path:
    return out / RUNS / listing.folder / f"seed-{seed}"


def failure_note(folder: Path) -> Path:
    """Why the run in `folder` last failed: one line, then any traceback."""
    return folder.with_name(f"{folder.name}.failure.txt")


def slug(text: str) -> str:
    """As much of `text` as is safe in a file's name on any system."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text)[:40].strip("-") or "x"
