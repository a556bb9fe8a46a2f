"""What `hetero-mazes` and `hetero-baselines` share: running a verb, and reading `--set`."""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NoReturn

import tyro
from numba.core.event import Event, Listener, install_listener
from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo

from hetero_mazes.formats.reading import WHOLE_MAP_WORD, parse_toml
from hetero_mazes.task import KEYWORDS
from hetero_mazes.terminal import printable, tolerate_encoding
from hetero_mazes.tracebacks import error_chain, is_input_error
from hetero_mazes.validation import refuse_unknown, whole_number

MISTAKE, INTERRUPTED, BROKEN_PIPE = 2, 130, 141  # exit statuses

# For a verb's parameter, as in `settings: Settings = ()`. Each `--set` adds one list.
Settings = Annotated[
    tuple[list[str], ...],
    tyro.conf.UseAppendAction,
    tyro.conf.arg(
        name="set",
        prefix_name=False,
        metavar="KEYWORD=VALUE ...",
        help="Task keywords, such as: coarsen=[1,2] slip=0.1 collisions=priority",
    ),
]

# For a verb that writes, as in `force: Force = False`.
Force = Annotated[
    bool,
    tyro.conf.FlagCreatePairsOff,
    tyro.conf.arg(help="Replace even a file that we did not write, or that has changed since."),
]

_PYTHON_WORDS = {"None": None, "True": True, "False": False}


_ROUND_NUMBERS = ConstructorRegistry()  # a count may be written as 2e6


@_ROUND_NUMBERS.primitive_rule
def _count(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec[int] | None:
    if info.type is not int:
        return None
    return PrimitiveConstructorSpec(
        nargs=1,
        metavar="INT",
        instance_from_str=lambda words: _read_count(words[0]),
        is_instance=lambda value: isinstance(value, int),
        str_from_instance=lambda value: [str(value)],
    )


def _read_count(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        return whole_number(float(text), "it")


class CompileNotice(Listener):  # type: ignore[misc]
    """Explains the wait, the first time that Numba's cache lacks something."""

    def __init__(self, program: str) -> None:
        self._program, self._has_told = program, False

    def on_start(self, event: Event) -> None:
        if not self._has_told:
            print(f"{self._program}: compiling, which only a first use needs", file=sys.stderr)
            self._has_told = True

    def on_end(self, event: Event) -> None:
        pass


def run_command(
    program: str,
    verbs: Mapping[str, Callable[..., object]],
    argv: Sequence[str] | None = None,
    description: str | None = None,
) -> None:
    """Run the verb that `argv` names. Bad input exits with a message; a bug keeps its traceback."""
    gc.freeze()  # the libraries hold no garbage, and searching them for it slows the exit
    tolerate_encoding()
    try:
        with _ROUND_NUMBERS, install_listener("numba:compile", CompileNotice(program)):
            tyro.extras.subcommand_cli_from_dict(
                dict(verbs), prog=program, description=description, args=argv
            )
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if is_input_error(error):
            _refuse(program, error)
        for link in error_chain(error):
            link.__suppress_context__ = False  # or our rewording would hide where it began
        raise


def _refuse(program: str, error: Exception) -> NoReturn:
    if isinstance(error, BrokenPipeError):
        # The reader has left, as `head` does. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BROKEN_PIPE)
    cause = str(error)
    if isinstance(error, OSError) and error.filename:
        cause = f"{printable(error.filename)}: {error.strerror}"
    elif isinstance(error, MemoryError):
        cause = f"out of memory. {cause}".strip()
    lines = map(printable, f"{program}: error: {cause}".split("\n"))
    print(*lines, sep="\n", file=sys.stderr)
    sys.exit(MISTAKE)


def parse_settings(settings: Iterable[str | Iterable[str]]) -> dict[str, Any]:
    """Keywords for `get_task`, from `keyword=value` pairs or from a verb's `Settings`."""
    keywords: dict[str, Any] = {}
    for group in settings:
        for pair in [group] if isinstance(group, str) else group:
            keyword, _, text = (part.strip() for part in pair.partition("="))
            if not keyword or not text:
                raise ValueError(f"--set takes KEYWORD=VALUE, such as slip=0.1, not {pair!r}")
            keyword = keyword.replace("-", "_")
            words = _PYTHON_WORDS | ({WHOLE_MAP_WORD: None} if keyword == "view_radius" else {})
            keywords[keyword] = _read_value(text, words)
    refuse_unknown("keyword", keywords, (*KEYWORDS, "change_at"))
    return keywords


def _read_value(text: str, words: Mapping[str, Any]) -> Any:
    """A TOML value, in which strings need no quotes and a list needs no brackets."""
    for spelling in (text, f"[{text}]"):
        with suppress(ValueError):
            return _translated(parse_toml(f"value = {spelling}")["value"], words)
    if "," in text:
        return [_read_value(part.strip(), words) for part in text.strip("[]()").split(",")]
    return _translated(text, words)


def _translated(value: Any, words: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_translated(each, words) for each in value]
    return words.get(value, value) if isinstance(value, str) else value
