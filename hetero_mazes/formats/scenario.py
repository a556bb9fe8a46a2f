"""Scenario files: a whole task in TOML. docs/files.md describes the format."""

import dataclasses
import re
from contextlib import suppress
from typing import Any

import tomli_w

from hetero_mazes.formats.reading import line_at, parse_toml
from hetero_mazes.formats.text import draw_text, parse_text
from hetero_mazes.maze import Maze
from hetero_mazes.task import KEYWORDS, Pool, Task
from hetero_mazes.validation import located, refuse_unknown

MAZE_KEYS = ("map", "starts", "goals", "shared_goals")
PHASE_KEYS = (*MAZE_KEYS, "pool")
WHOLE_MAP = "whole"  # stands for a view_radius of None, which TOML lacks

Table = dict[str, Any]


def parse_scenario(text: str, name: str = "custom") -> Task:
    """The task in `text`, called `name` unless it names itself."""
    table = parse_toml(text)
    refuse_unknown("key", table, (*PHASE_KEYS, *KEYWORDS, "change_at"))
    pool = first = _read_phase(table, text, before=())
    changes = []
    for number, change in enumerate(_tables(table, "changes"), start=1):
        with located(f"change {number}"):
            _check_keys(change, ("at", *PHASE_KEYS), heading="changes")
            if "at" not in change:
                raise ValueError("`at` is missing: the step at which the change comes")
            pool = _read_phase(change, text, before=pool)
            changes.append((change["at"], pool))
    keywords = {key: value for key, value in table.items() if key not in PHASE_KEYS}
    keywords["view_radius"] = _swapped(table.get("view_radius"), WHOLE_MAP, None)
    return Task(first, name=name).replace(**keywords | {"changes": changes})


def _check_keys(table: Table, valid: tuple[str, ...], heading: str) -> None:
    if misplaced := sorted(set(table) & set(KEYWORDS)):
        raise ValueError(f"{misplaced[0]} is the whole task's; put it above [[{heading}]]")
    refuse_unknown("key", table, valid)


def _read_phase(table: Table, source: str, before: Pool) -> Pool:
    """A phase's mazes. What its table leaves out is as in the phase before."""
    given = _read_parts(table, source)
    if "pool" not in table:
        changed = tuple(_build(kept | given) for kept in [*map(_parts_of, before)] or [{}])
        return changed[:1] if len(set(changed)) == 1 else changed
    if not table["pool"]:
        raise ValueError("a pool needs at least one maze")
    shared_by_all = _common_parts(before) | given
    pool: list[Maze] = []
    for index, entry in enumerate(_tables(table, "pool")):
        with located(f"maze {index} of the pool"):
            _check_keys(entry, MAZE_KEYS, heading="pool")
            own = _read_parts(entry, source)
            pool.append(_build(shared_by_all | own))
            if "walls" not in own:
                shared_by_all["walls"] = pool[-1].walls  # once frozen, they are not copied again
    return tuple(pool)


def _read_parts(table: Table, source: str) -> Table:
    """Those arguments of `Maze` that one table gives."""
    drawn = _read_map(table["map"], source) if "map" in table else {}
    for key in ("starts", "goals"):
        if key in table and key in drawn:
            raise ValueError(f"{key} are both drawn in the map and listed; keep one of the two")
    if drawn.get("shared_goals") and table.get("shared_goals") is False:
        raise ValueError("the map has shared goals (*), but shared_goals is false")
    return drawn | {key: table[key] for key in MAZE_KEYS[1:] if key in table}


def _read_map(drawing: Any, source: str) -> Table:
    """A mistake is placed by the lines of the file, if the drawing stands there as a block."""
    if not isinstance(drawing, str) or drawing.endswith(".txt"):
        raise ValueError(f"map must be the drawing itself, in triple quotes, not {drawing!r:.60}")
    with suppress(ValueError):
        return parse_text(drawing)
    source = source.replace("\r\n", "\n")
    for opening in re.finditer("(\"{3}|'{3})\n?", source):
        if source.startswith(drawing + opening[1], opening.end()):
            with located("map"):
                return parse_text("\n" * (line_at(source, opening.end()) - 1) + drawing)
    with located("within the map"):
        return parse_text(drawing)


def _build(parts: Table) -> Maze:
    if "walls" not in parts:
        raise ValueError("`map` is missing")
    return Maze(**{"starts": [], "goals": [], **parts})


def _parts_of(maze: Maze) -> Table:
    return {field.name: getattr(maze, field.name) for field in dataclasses.fields(maze)}


def _common_parts(pool: Pool) -> Table:
    return {
        key: value
        for key, value in (_parts_of(pool[0]) if pool else {}).items()
        if len({maze.wall_bytes if key == "walls" else getattr(maze, key) for maze in pool}) == 1
    }


def _tables(table: Table, key: str) -> list[Table]:
    tables = table.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(entry, dict) for entry in tables):
        raise ValueError(f"{key} must be tables, each headed with two brackets: [[{key}]]")
    return tables


def _swapped(radius: Any, old: Any, new: Any) -> Any:
    if isinstance(radius, list | tuple):
        return [new if each == old else each for each in radius]
    return new if radius == old else radius


def write_scenario(task: Task) -> str:
    """The text that `parse_scenario` reads back. Keywords at their defaults are left out."""
    table = {
        field.name: value
        for field in dataclasses.fields(task)
        if field.name in KEYWORDS and (value := getattr(task, field.name)) != field.default
    }
    if "view_radius" in table:
        table["view_radius"] = _swapped(task.view_radius, None, WHOLE_MAP)
    if task.changes:
        table["changes"] = [{"at": step, **_write_phase(pool)} for step, pool in task.changes]
    return tomli_w.dumps(table | _write_phase(task.mazes), multiline_strings=True)


def _write_phase(pool: Pool) -> Table:
    if len(pool) == 1:
        return _write_maze(pool[0])
    if "walls" in _common_parts(pool):
        return {"map": _map_text(draw_text(pool[0].walls)), "pool": [*map(_listed_cells, pool)]}
    return {"pool": [*map(_write_maze, pool)]}


def _write_maze(maze: Maze) -> Table:
    try:
        return {"map": _map_text(maze.to_text())}
    except ValueError:
        return {"map": _map_text(draw_text(maze.walls)), **_listed_cells(maze)}


def _listed_cells(maze: Maze) -> Table:
    return {"starts": maze.starts, "goals": maze.goals, "shared_goals": maze.shared_goals}


def _map_text(drawing: str) -> str:
    return drawing + "\n"  # puts the closing quotes on a line of their own
