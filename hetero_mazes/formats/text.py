"""Mazes drawn in text: `#` wall, `.` road, `A`-`Z` starts, `a`-`z` own goals, `*` shared goals."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from hetero_mazes.floor import Bools
from hetero_mazes.formats.reading import character_at, numbered_lines
from hetero_mazes.limits import MAX_SIDE

Cell = tuple[int, int]


def parse_text(text: str) -> dict[str, Any]:
    """Those arguments of `Maze` that the drawing gives: `walls`, and whatever it has marks for."""
    if not isinstance(text, str):
        raise ValueError(f"a map must be text, not {text!r:.60}")
    rows: list[str] = []
    line_numbers: list[int] = []
    letters: dict[str, Cell] = {}
    for number, line in numbered_lines(text):
        _check_row(number, line, rows)
        for match in re.finditer("[A-Za-z]", line):
            if (letter := match.group()) in letters:
                raise ValueError(f"line {number}: {letter!r} is repeated; each letter stands once")
            letters[letter] = (len(rows), match.start())
        rows.append(line)
        line_numbers.append(number)
    if not rows:
        raise ValueError("the map is empty")

    grid = np.frombuffer("".join(rows).encode(), "S1").reshape(len(rows), -1)
    walls = np.ndarray(grid.shape, bool, (grid == b"#").tobytes())  # frozen, so mazes can share it
    parts: dict[str, Any] = {"walls": walls}
    own_goals = _in_letter_order(letters, ascii_lowercase, line_numbers)
    shared_goals = np.argwhere(grid == b"*").tolist()
    if own_goals and shared_goals:
        raise ValueError(
            f"line {line_numbers[shared_goals[0][0]]}: "
            "the map has both own goals (a-z) and shared ones (*); use one kind"
        )
    if starts := _in_letter_order(letters, ascii_uppercase, line_numbers):
        parts["starts"] = starts
    if own_goals or shared_goals:
        parts.update(goals=own_goals or shared_goals, shared_goals=not own_goals)
    return parts


def _check_row(number: int, line: str, rows: list[str]) -> None:
    if len(line) > MAX_SIDE or len(rows) == MAX_SIDE:
        raise ValueError(f"line {number}: the limit is {MAX_SIDE:,} rows and columns")
    if stray := re.search("[^#.*A-Za-z]", line):
        raise ValueError(
            f"line {number}: unknown character {character_at(stray)}; {_advice(stray)}"
        )
    if rows and len(line) != len(rows[0]):
        raise ValueError(
            f"line {number}: {len(line)} cells, but the rows above have {len(rows[0])}"
        )


def _advice(stray: re.Match[str]) -> str:
    if re.match(r"(\w+\s*=|type\s)", stray.string):
        return "a scenario's file must end in .toml, and a MovingAI map's in .map"
    if stray.group() in " \t,;":
        return "write each road as a dot, with nothing between the cells and no comments"
    return "a map has only # . * A-Z a-z"


def _in_letter_order(
    letters: dict[str, Cell], alphabet: str, line_numbers: list[int]
) -> list[Cell]:
    used = [letter for letter in alphabet if letter in letters]
    for expected, letter in zip(alphabet, used, strict=False):
        if letter != expected:
            raise ValueError(
                f"line {line_numbers[letters[letter][0]]}: the map has {letter!r} but skips "
                f"{expected!r}; starts are A, B, C and so on, and their goals a, b, c"
            )
    return [letters[letter] for letter in used]


def draw_text(
    walls: Bools, starts: Sequence[Cell] = (), goals: Sequence[Cell] = (), shared: bool = False
) -> str:
    """The drawing that `parse_text` reads back."""
    advice = "use Task.to_toml(), which lists the cells"
    if len(starts) > len(ascii_uppercase):
        raise ValueError(f"{len(starts)} agents are more than there are letters; {advice}")
    if clash := set(starts) & set(goals):
        raise ValueError(f"a start and a goal share {min(clash)}, which has one letter; {advice}")
    if shared and list(goals) != sorted(goals):
        raise ValueError(f"text numbers shared goals row by row, and these are not; {advice}")
    grid = np.where(walls, b"#", b".")
    for cell, mark in zip(starts, ascii_uppercase, strict=False):
        grid[cell] = mark
    for cell, mark in zip(goals, "*" * len(goals) if shared else ascii_lowercase, strict=False):
        grid[cell] = mark
    return b"\n".join(row.tobytes() for row in grid).decode()
