"""Scenario files: a whole task in TOML. docs/files.md describes the format."""

import dataclasses
import re
from contextlib import suppress
from typing import Any, NamedTuple

import tomli_w

from hetero_mazes.formats.reading import WHOLE_MAP_WORD, line_at, parse_toml, swapped
from hetero_mazes.formats.text import draw_text, parse_text
from hetero_mazes.limits import MAX_REPEATED_CELLS
from hetero_mazes.maze import Maze, Pool
from hetero_mazes.validation import located, refuse_unknown

MAZE_KEYS = ("map", "starts", "goals", "shared_goals")
PHASE_KEYS = (*MAZE_KEYS, "pool")
_CELLS_A_MAZE = 8  # a maze itself takes the memory of about this many starts or goals

Table = dict[str, Any]


class Phase(NamedTuple):
    """The arguments of `Maze` that a phase's table gives: for all its mazes, and for each."""

    parts: Table
    pool: list[Table]

    @property
    def is_one_whole_maze(self) -> bool:
        return not self.pool and len(self.parts) == len(MAZE_KEYS)


def parse_scenario(text: str, keywords: tuple[str, ...]) -> tuple[Pool, Table]:
    """The first mazes in `text`, and its values for a task's `keywords`, yet to be checked."""
    table = parse_toml(text)
    refuse_unknown("key", table, (*PHASE_KEYS, *keywords, "change_at"))
    phases, steps = [_read_phase(table, text, keywords)], []
    for number, change in enumerate(_tables(table, "changes"), start=1):
        with located(f"change {number}"):
            _check_keys(change, ("at", *PHASE_KEYS), keywords, heading="changes")
            if "at" not in change:
                raise ValueError("`at` is missing: the step at which the change comes")
            phases.append(_read_phase(change, text, keywords))
            steps.append(change["at"])
    _check_growth(phases, len(text))

    pools = [_build_pool(phases[0], before=())]
    for number, phase in enumerate(phases[1:], start=1):
        with located(f"change {number}"):
            pools.append(_build_pool(phase, before=pools[-1]))
    values = {key: value for key, value in table.items() if key not in PHASE_KEYS}
    values["view_radius"] = swapped(table.get("view_radius"), WHOLE_MAP_WORD, None)
    values["changes"] = list(zip(steps, pools[1:], strict=True))
    return pools[0], values


def _check_keys(
    table: Table, valid: tuple[str, ...], keywords: tuple[str, ...], heading: str
) -> None:
    if misplaced := sorted(set(table) & set(keywords)):
        raise ValueError(f"{misplaced[0]} is the whole task's; put it above [[{heading}]]")
    refuse_unknown("key", table, valid)


def _read_phase(table: Table, source: str, keywords: tuple[str, ...]) -> Phase:
    phase = Phase(_read_parts(table, source), [])
    if "pool" in table and not table["pool"]:
        raise ValueError("a pool needs at least one maze")
    for index, entry in enumerate(_tables(table, "pool")):
        with located(f"maze {index} of the pool"):
            _check_keys(entry, MAZE_KEYS, keywords, heading="pool")
            phase.pool.append(_read_parts(entry, source))
    return phase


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


def _check_growth(phases: list[Phase], characters: int) -> None:
    """What a table leaves out is repeated, so a few lines can ask for any number of mazes."""
    mazes, pool_size = 0, 1
    for phase in phases:
        pool_size = len(phase.pool) or (1 if phase.is_one_whole_maze else pool_size)
        mazes += pool_size
    tables = [parts for phase in phases for parts in (phase.parts, *phase.pool)]
    cells = sum(
        max((len(parts[key]) for parts in tables if isinstance(parts.get(key), list)), default=0)
        for key in ("starts", "goals")
    )
    if mazes * (cells + _CELLS_A_MAZE) > MAX_REPEATED_CELLS + characters:
        raise ValueError(
            f"the pools and changes come to {mazes:,} mazes of up to {cells:,} starts and goals, "
            "which would take about 2 GiB or more; use fewer mazes, changes or goals"
        )


def _build_pool(phase: Phase, before: Pool) -> Pool:
    """What the phase leaves out is as in the one before."""
    if phase.is_one_whole_maze or not (phase.pool or before):
        return (_build(phase.parts),)
    if not phase.pool:
        changed = tuple(_build(_parts_of(maze) | phase.parts) for maze in before)
        return changed[:1] if len(set(changed)) == 1 else changed
    shared_by_all = _common_parts(before) | phase.parts
    pool = []
    for index, own in enumerate(phase.pool):
        with located(f"maze {index} of the pool"):
            pool.append(_build(shared_by_all | own))
    return tuple(pool)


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


def write_scenario(mazes: Pool, values: Table) -> str:
    """The text that `parse_scenario` reads back.

    A sweep finds its finished runs by a hash of this text, so a task's text must never change.
    """
    table = dict(values)
    if "view_radius" in table:
        table["view_radius"] = swapped(values["view_radius"], None, WHOLE_MAP_WORD)
    if changes := values.get("changes"):
        table["changes"] = [{"at": step, **_write_phase(pool)} for step, pool in changes]
    return tomli_w.dumps(table | _write_phase(mazes), multiline_strings=True)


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
