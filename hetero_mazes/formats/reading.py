"""Getting the text of a user's file, and the lines of it that matter."""

import errno
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from hetero_mazes.limits import MAX_FILE_BYTES
from hetero_mazes.validation import MaybeThousands

WHOLE_MAP_WORD = "whole"  # stands for a view_radius of None, which TOML lacks

BYTE_ORDER_MARK = "\ufeff"
_MOST_QUOTED, _MOST_SEARCHED = 60, 1000  # characters of a line
_CHUNK = 2**16

# `tomllib` takes time and memory by the square of a key's parts. A map has too few letters to fit.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){64}""")

# The usual slips in typed TOML, by a pattern in the line. The first that fits gives the advice.
_TOML_ADVICE = {
    "[\u2018\u2019\u201c-\u201e]": 'use straight quotes (")',
    r"\\": "a backslash starts an escape, so write paths with /",
    r"[^\t -~]": "retype the line in a plain-text editor",
    r"\b(True|False|TRUE|FALSE)\b": "write true or false in lower case",
    r"\b(None|null)\b": 'TOML has no None; leave the key out, or for a view_radius write "whole"',
    r"[=\[]\s*\(": "write lists in square brackets",
    r"\{[^}]*$": "a table in braces must stay on one line",
    r"^[\w-]+\s*:": "write key = value",
    r"^\w+\s*=\s*-?[\d.]": "write numbers like 0.5 or 50_000, and lists like [1, 2]",
    r"^\w+\s*=[\s\[]*(?!true|false)[A-Za-z]": "put text in quotes",
    r'^map\s*=\s*"[^"]*$': 'put a map of several lines between triple quotes (""")',
}


def read_file(path: Path) -> str:
    """The UTF-8 text of a file within the size limit."""
    # TOML turns the backslash of "mazes\two.txt" into a control character.
    if ("\\" in path.name or re.search("[\b-\r]", str(path))) and not path.exists():
        raise FileNotFoundError(errno.ENOENT, "No such file; write paths with /, not \\", str(path))
    _check_size(path.stat().st_size)
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        # One read of the whole limit would reserve that much, however small the file.
        chunks = iter(lambda: file.read(_CHUNK), "")
        text = "".join(islice(chunks, MAX_FILE_BYTES // _CHUNK + 1))
    _check_size(len(text))  # a pipe tells no size beforehand
    if stray := re.search("[\0\udc80-\udcff]", text):
        raise ValueError(
            f"line {line_at(text, stray.start())}: this is not UTF-8 text; "
            "save the file as plain text in UTF-8"
        )
    return text


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_FILE_BYTES // 2**20} MiB")


def line_at(text: str, index: int) -> int:
    """The number, from 1, of the line that holds `text[index]`."""
    return text.count("\n", 0, index) + 1


def quoted(line: str) -> str:
    """The start of a line for a message, with invisible characters spelled out."""
    return repr(line[:_MOST_QUOTED]) + ("..." if len(line) > _MOST_QUOTED else "")


def character_at(match: re.Match[str]) -> str:
    """A character and its column. One beyond ASCII is named, since it may look like another."""
    character = match.group()
    name = "" if character.isascii() else unicodedata.name(character, "").lower()
    return f"{character!r}{name and f' ({name})'} in column {match.start() + 1}"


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
    text = text.removeprefix(BYTE_ORDER_MARK)
    if key := _LONG_KEY.search(text):
        raise ValueError(f"line {line_at(text, key.start())}: this key has too many dotted parts")
    try:
        return tomllib.loads(text, parse_float=_read_float)
    except RecursionError:
        raise ValueError("the lists or tables are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_explained(str(error), text)) from None


def _read_float(text: str) -> float:
    return MaybeThousands(text) if re.fullmatch(r"[1-9]\d{0,2}\.000", text) else float(text)


def _explained(report: str, text: str) -> str:
    """`tomllib`'s report, with the line itself and the likely way out."""
    cause, _, place = report.rpartition(" (at ")
    cause = cause[:1].lower() + cause[1:]
    if not (found := re.match(r"line (\d+), column (\d+)", place)):
        return (
            f"line {line_at(text, len(text.rstrip()))}: {cause} at the end of the file; "
            "a value, a closing quote or a closing bracket may be missing"
        )
    number = int(found[1])
    line = text.split("\n", number)[number - 1].strip(" \t\r")
    advice = "give each key once" if cause.startswith("cannot") else _advice_on(line)
    message = f"line {number}: {cause} in column {found[2]} of {quoted(line)}"
    return f"{message}; {advice}" if advice else message


def _advice_on(line: str) -> str | None:
    start = line[:_MOST_SEARCHED].partition(" #")[0]
    return next((advice for slip, advice in _TOML_ADVICE.items() if re.search(slip, start)), None)


def swapped(value: Any, old: Any, new: Any) -> Any:
    """One value, or each of a list, with `new` for `old`: a word for None, or the reverse."""
    if isinstance(value, list | tuple):
        return [new if each == old else each for each in value]
    return new if value == old else value
