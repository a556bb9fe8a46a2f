"""The verb `generate`."""

import re
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated

import tyro

from hetero_mazes.cli.options import check_output
from hetero_mazes.commands import Force, Settings, parse_settings
from hetero_mazes.generators.kinds import DEFAULT_SIZE, generate
from hetero_mazes.limits import MAX_FILE_BYTES
from hetero_mazes.registry import get_task
from hetero_mazes.terminal import printable
from hetero_mazes.validation import whole_number
from hetero_mazes.writing import output_file, write_text

MOST_IN_A_POOL = 10_000
_BYTES_TO_AN_AGENT = 100  # its start and goal, as TOML lists them


def generate_mazes(
    kind: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="KIND")],
    size: Annotated[str, tyro.conf.arg(metavar="SIDE|ROWSxCOLS")] = str(DEFAULT_SIZE),
    agents: Annotated[int, tyro.conf.arg(aliases=["--num-agents"])] = 2,
    seed: int = 0,
    shared_goals: tyro.conf.FlagCreatePairsOff[bool] = False,
    count: int = 1,
    out: Path | None = None,
    force: Force = False,
    settings: Settings = (),
) -> None:
    """Make a solvable maze, or a pool. It is printed as a map, or as TOML if a map cannot say it.

    Args:
        kind: random, rooms, labyrinth, warehouse, doorway or yield.
        size: Such as 16, or 8x12.
        agents: How many agents.
        seed: A seed gives the same maze in every release.
        shared_goals: Let any agent take any goal, as they always may in a yield maze.
        count: Make a pool of this many, from the seed upwards.
        out: Write to this .txt or .toml file, not to the terminal.
    """
    check_output(out, force, ".txt", ".toml")
    keywords, count = parse_settings(settings), whole_number(count, "--count", 1, MOST_IN_A_POOL)
    fits_a_map = count == 1 and not keywords and agents <= len(ascii_uppercase)
    as_map = fits_a_map if out is None else out.suffix.lower() == ".txt"
    if as_map and not fits_a_map:
        raise ValueError("a .txt file holds one maze of up to 26 agents, and no --set; use .toml")

    shape = _parse_size(size)
    first = generate(kind, shape, agents, seed, shared_goals)
    if count * (first.walls.size + shape[0] + _BYTES_TO_AN_AGENT * agents) > MAX_FILE_BYTES:
        raise ValueError(
            f"that could pass the file limit of {MAX_FILE_BYTES // 2**20} MiB; lower --count"
        )
    rest = (generate(kind, shape, agents, seed + more, shared_goals) for more in range(1, count))
    text = first.to_text() + "\n" if as_map else get_task([first, *rest], **keywords).to_toml()
    if out is None:
        print(text, end="")
    else:
        with output_file(out, force) as draft:
            write_text(draft, text)
        print(f"wrote {printable(out)}")


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:[x,](\d+))?", text)):
        raise ValueError(f"--size takes a side or ROWSxCOLS, such as 16 or 8x12, not {text!r}")
    return int(match[1]), int(match[2] or match[1])
