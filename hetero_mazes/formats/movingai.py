"""The MovingAI path-finding benchmarks: a `.map` of terrain, and a `.scen` of starts and goals."""

import re
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hetero_mazes.floor import Bools
from hetero_mazes.formats.reading import character_at, numbered_lines, quoted, read_file
from hetero_mazes.formats.text import Cell
from hetero_mazes.limits import MAX_AGENTS, MAX_SIDE
from hetero_mazes.maze import BadCell, Maze
from hetero_mazes.validation import located, whole_number

FREE, BLOCKED = ".GS", "@OTW"

Lines = Iterator[tuple[int, str]]


class Row(NamedTuple):
    """One agent of a scenario."""

    map_name: str
    map_shape: tuple[int, int]
    start: Cell
    goal: Cell


def load_movingai(
    map_path: str | PathLike[str], scen_path: str | PathLike[str], num_agents: int
) -> Maze:
    """The maze of a map and the first `num_agents` rows that a scenario has for it."""
    num_agents = whole_number(num_agents, "num_agents", least=1, most=MAX_AGENTS)
    with located(map_path):
        walls = parse_map(read_file(Path(map_path)))
    with located(scen_path):
        return parse_routes(read_file(Path(scen_path)), walls, num_agents, Path(map_path).name)


def parse_map(text: str) -> Bools:
    """The walls in the text of a `.map` file."""
    lines = numbered_lines(text)
    height, width = _read_header(lines)
    rows: list[str] = []
    for number, line in lines:
        if len(rows) == height:
            raise ValueError(f"line {number}: more rows than the header's height of {height}")
        if len(line) != width:
            raise ValueError(f"line {number}: {len(line)} cells, but the header's width is {width}")
        if stray := re.search(f"[^{FREE}{BLOCKED}]", line):
            raise ValueError(
                f"line {number}: unknown terrain {character_at(stray)}; "
                f"a map has only {' '.join(FREE + BLOCKED)}"
            )
        rows.append(line)
    if len(rows) < height:
        raise ValueError(f"{len(rows)} rows, but the header's height is {height}")
    terrain = np.frombuffer("".join(rows).encode(), np.uint8).reshape(height, width)
    return np.isin(terrain, list(BLOCKED.encode()))


def _read_header(lines: Lines) -> tuple[int, int]:
    sizes = {}
    for number, line in lines:
        if line.lower() == "map":
            break
        if size := re.fullmatch(r"(height|width)\s+([0-9]{1,18})", line.lower()):
            if size[1] in sizes:
                raise ValueError(f"line {number}: the {size[1]} is given twice")
            sizes[size[1]] = whole_number(int(size[2]), f"line {number}: {size[1]}", 1, MAX_SIDE)
        elif not line.lower().startswith("type"):
            raise ValueError(
                f"line {number}: expected `type`, `height N`, `width N` or `map`, "
                f"not {quoted(line)}"
            )
    if len(sizes) < 2:
        raise ValueError("the header needs a `height` and a `width` line before `map`")
    return sizes["height"], sizes["width"]


def parse_routes(text: str, walls: Bools, num_agents: int, map_name: str) -> Maze:
    """The maze with this map's first starts and goals in the text of a `.scen` file."""
    name, rows = _name_in_scenario(text, map_name), {}
    for number, line in _row_lines(text):
        row = _read_row(number, line)
        if row.map_name == name:
            _check_shape(number, row, walls)
            rows[number] = row
        if len(rows) == num_agents:
            break
    else:
        raise ValueError(
            f"{num_agents} agents were asked for, but it has only {len(rows)} rows for this map"
        )
    try:
        return Maze(
            walls, [row.start for row in rows.values()], [row.goal for row in rows.values()]
        )
    except BadCell as error:
        raise ValueError(
            f"line {list(rows)[error.number]}: {error}, with cells as (y, x); "
            "check that the scenario is for this map"
        ) from None


def _name_in_scenario(text: str, map_name: str) -> str:
    """The map's own name, or else the scenario's only one, since a map may have been renamed."""
    own, others = map_name.lower(), set()
    for number, line in _row_lines(text):
        with suppress(ValueError):  # reported when the row is needed
            if (name := _read_row(number, line).map_name) == own:
                return own
            others.add(name)
    if len(others) > 1:
        raise ValueError(
            f"its rows are for {len(others)} maps, such as {quoted(min(others))}, and none for "
            f"{quoted(map_name)}; give the map's file the name that its rows have"
        )
    return next(iter(others), own)


def _row_lines(text: str) -> Lines:
    return (row for row in numbered_lines(text) if not row[1].lower().startswith("version"))


def _read_row(number: int, line: str) -> Row:
    fields = line.rsplit(maxsplit=7)  # from the right, since a map's name may hold spaces
    try:
        width, height, start_x, start_y, goal_x, goal_y = map(int, fields[1:7])
        float(fields[7].replace(",", "."))  # unused, so a decimal comma is harmless
    except (ValueError, IndexError):
        raise ValueError(
            f"line {number}: expected bucket, map, width, height, start x, start y, goal x, "
            f"goal y and length, parted by tabs, not {quoted(line)}"
        ) from None
    path = "".join(fields[0].split(maxsplit=1)[1:])  # after the bucket
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return Row(name, (height, width), (start_y, start_x), (goal_y, goal_x))


def _check_shape(number: int, row: Row, walls: Bools) -> None:
    height, width = row.map_shape
    if (height, width) != walls.shape:
        raise ValueError(
            f"line {number}: this row is for a map {width} wide and {height} high, "
            f"but the map is {walls.shape[1]} wide and {walls.shape[0]} high"
        )
