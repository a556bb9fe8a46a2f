"""Getting the text of a user's file, and the lines of it that matter."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hetero_mazes.limits import MAX_FILE_BYTES

BYTE_ORDER_MARK = "\ufeff"


def read_file(path: Path) -> str:
    """The UTF-8 text of a file within the size limit."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_FILE_BYTES // 2**20} MiB")
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_FILE_BYTES)
    except UnicodeDecodeError as error:
        raise ValueError(f"the file is not UTF-8 text (byte {error.start}); save it so") from None


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number from 1."""
    text = text.removeprefix(BYTE_ORDER_MARK)
    number, counted_to = 1, 0
    for match in re.finditer(r"\S[^\r\n]*", text):
        number += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        yield number, match.group().rstrip()


def parse_toml(text: str) -> dict[str, Any]:
    """The table in `text`. Anything wrong with it is a `ValueError`."""
    try:
        return tomllib.loads(text.removeprefix(BYTE_ORDER_MARK))
    except RecursionError:
        raise ValueError("the lists or tables are nested too deeply") from None
