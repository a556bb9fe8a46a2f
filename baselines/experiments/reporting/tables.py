"""Any table as CSV, Markdown, LaTeX or plain text, with no label taken for markup."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from hetero_mazes.terminal import printable

_HEADING_WIDTH, _CELL_WIDTH, _WIDTH_OF_A_LINE = 10, 18, 70  # characters a line, in LaTeX
# Scales the table down where it is still too wide or too tall, if graphicx is loaded.
_FIT_TO_THE_PAGE = r"""\ifdefined\resizebox
\ifdim\wd0>\linewidth\setbox0\hbox{\resizebox{\linewidth}{!}{\box0}}\fi
\ifdim\dimexpr\ht0+\dp0\relax>0.9\textheight\setbox0\hbox{\resizebox*{!}{0.9\textheight}{\box0}}\fi
\fi
\leavevmode\box0}%"""
# pdfLaTeX refuses these in text, and a label may well hold them.
_SIGNS = {"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "±": "pm", "∞": "infty"}
_GREEK = {
    each: (str.title if each.isupper() else str.lower)(unicodedata.name(each).split()[-1])
    for each in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"
} | {"λ": "lambda", "Λ": "Lambda"}  # which Unicode spells otherwise
_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        **{mark: "{" + mark + "}" for mark in "[]*`"},  # `\\[` and `\\*` are commands
        **{sign: f"$\\{name}$" for sign, name in (_SIGNS | _GREEK).items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) else cell

    texts = table.select_dtypes(exclude=["number", "boolean"])
    return str(table.assign(**texts.map(as_text)).to_csv(index=False, lineterminator="\r\n"))


def to_markdown(table: pd.DataFrame) -> str:
    # A bracket is left alone around numbers, where it cannot start a link.
    marks = r"[\\`*_<>|&$~@!]|\[(?![-\d.,% ]+\](?!\())|:(?=\S)|(?<=www)\."
    header, *rows = [[re.sub(marks, r"\\\g<0>", cell) for cell in row] for row in _flat_rows(table)]
    return str(tabulate(rows, header, tablefmt="pipe", disable_numparse=True)) + "\n"


def to_latex(table: pd.DataFrame, headings: Sequence[str] = ()) -> str:
    """A `tabular` for the booktabs package, as wide as the text at most.

    `headings` has one for each row. Where it changes, it gets a line across the table.
    """

    def line(cells: Iterable[object]) -> str:
        return " & ".join(map(_latex_cell, cells)) + r" \\"

    header = line(textwrap.fill(name, _HEADING_WIDTH, break_long_words=False) for name in table)
    rows: list[str] = []
    before = None
    for cells, heading in zip_longest(table.to_numpy().tolist(), headings):
        if heading != before:
            text = _latex_cell(heading, _WIDTH_OF_A_LINE)
            rows += [r"\midrule"] * bool(rows)
            rows.append(rf"\multicolumn{{{len(cells)}}}{{l}}{{\itshape {text}}} \\")
        rows.append(line(cells))
        before = heading
    lines = [
        r"\providecommand{\celllines}[1]{\begin{tabular}[t]{@{}l@{}}#1\end{tabular}}%",
        r"{\setbox0\hbox{\scriptsize\setlength{\tabcolsep}{3pt}%",
        r"\begin{tabular}{" + "l" * len(table.columns) + "}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}}%"),
        _FIT_TO_THE_PAGE,
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: object, width: int = _CELL_WIDTH) -> str:
    lines = [
        re.sub("-(?=-)", "-{}", part.translate(_LATEX)).replace("–", "--")
        for line in str(cell).split("\n")
        for part in textwrap.wrap(_one_line(line), width, break_long_words=False) or [""]
    ]
    return lines[0] if len(lines) == 1 else r"\celllines{" + r"\\".join(lines) + "}"


def to_text(table: pd.DataFrame) -> str:
    """For a terminal."""
    rows = table.map(lambda cell: "\n".join(map(printable, str(cell).split("\n")))).to_numpy()
    return str(tabulate(rows.tolist(), list(table.columns), disable_numparse=True))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """To `path` with each format's suffix."""
    header, *rows = _flat_rows(table)
    write_text(path.with_suffix(".csv"), to_csv(pd.DataFrame(rows, columns=header)))
    write_text(path.with_suffix(".md"), to_markdown(table))
    write_text(path.with_suffix(".tex"), to_latex(table))


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="")


def _flat_rows(table: pd.DataFrame) -> list[list[str]]:
    """The header and the rows, with each cell on one line."""
    rows = [list(table.columns), *table.to_numpy().tolist()]
    return [list(map(_one_line, row)) for row in rows]


def _one_line(cell: object) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", str(cell))
