"""The table of measures in words, and any table as CSV, Markdown or LaTeX with its text intact."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from baselines.experiments.intervals import Estimate
from baselines.runs.files import replacing

NOTHING = "–"

# Each measure's heading and format, and the count of runs that goes with it.
_COLUMNS = {
    "success_rate": ("Success", ".0%", "ends_failing"),
    "makespan": ("Makespan", ",.1f", None),
    "makespan_ratio": ("Makespan / optimum", ",.2f", None),
    "regret": ("Regret", ",.0f", None),
    "steps_to_steady": ("Steps to steady", ",.0f", "never_steady"),
    "episodes_to_steady": ("Episodes to steady", ",.0f", "never_steady"),
    "recovery_steps": ("Recovery steps", ",.0f", "never_recovered"),
    "forgetting": ("Forgetting", "z,.2f", None),
    "collisions": ("Collisions", ",.2f", None),
    "table_rows": ("Table rows", ",.6g", None),
}
# A run that never got there would have needed more than it is charged, hence the sign.
_COUNTS = {
    "ends_failing": "{}\n({} failing)",
    "never_steady": "≥ {}\n({} never)",
    "never_recovered": "≥ {}\n({} never)",
}
_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        **{mark: "{" + mark + "}" for mark in "[]*`"},  # `\\[` and `\\*` are commands
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≥": r"$\geq$",
        "±": r"$\pm$",
    }
)


def with_interval(estimate: Estimate, spec: str) -> str:
    """The value, and on a second line its interval, if that has any width."""
    if math.isnan(estimate.value):
        return NOTHING
    value, low, high = (format(float(part), spec) for part in estimate)
    return value if low == high else f"{value}\n[{low}, {high}]"


def in_words(summary: pd.DataFrame) -> pd.DataFrame:
    """`summarize`'s table for people, without the measures that apply to no row."""
    return without_blanks(pd.DataFrame(map(_row_in_words, summary.to_dict("records"))))


def without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != NOTHING).any()]


def _row_in_words(row: Mapping[str, Any]) -> dict[str, str]:
    runs, has_optimum = row["runs"], row["reference"] != "none"
    optimum = f"{row['optimum']:,.6g}" if row["optimum"] % 1 == 0 else f"{row['optimum']:,.1f}"
    if row["reference"] != "optimum":
        optimum = f"{optimum}\n({row['reference']})" if has_optimum else NOTHING
    words = {
        "Task": row["task"],
        "Method": row["label"],
        "Phase": str(row["phase"]),
        "Runs": f"{runs}\n({row['absent']} more ended sooner)" if row["absent"] else str(runs),
        "Judged on": row["judged_on"],
        "Optimum": optimum,
        "Ends optimal": f"{row['ends_optimal']} of {runs}" if has_optimum else NOTHING,
    }
    for name, (heading, spec, count) in _COLUMNS.items():
        if name == "table_rows" and row[name] < 1e9:
            spec = ",.0f"
        parts = row[name], row[f"{name}_low"], row[f"{name}_high"]
        words[heading] = with_interval(Estimate(*parts), spec)
        if count and row[count]:
            words[heading] = _COUNTS[count].format(words[heading], row[count])
    return words


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) else cell

    texts = table.select_dtypes(exclude=["number", "boolean"])
    return str(table.assign(**texts.map(as_text)).to_csv(index=False, lineterminator="\r\n"))


def to_markdown(table: pd.DataFrame) -> str:
    # A bracket is left alone around numbers, where it cannot start a link.
    marks = r"[\\`*_<>|&$~@!]|\[(?![-\d.,% ]+\](?!\())|:(?=\S)|(?<=www)\."
    header, *rows = [[re.sub(marks, r"\\\g<0>", cell) for cell in row] for row in _lines(table)]
    return str(tabulate(rows, header, tablefmt="pipe", disable_numparse=True)) + "\n"


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""
    header, *rows = (" & ".join(map(_in_latex, row)) + r" \\" for row in _lines(table))
    begin = r"\begin{tabular}{" + "l" * len(table.columns) + "}"
    lines = [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _in_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX)).replace(NOTHING, "--")


def to_text(table: pd.DataFrame) -> str:
    """For a terminal."""
    return str(tabulate(table.to_numpy().tolist(), list(table.columns), disable_numparse=True))


def write_table(table: pd.DataFrame, path: Path, numbers: pd.DataFrame | None = None) -> None:
    """To `path` with each format's suffix. The CSV holds the unrounded `numbers`, if given."""
    if numbers is None:
        header, *rows = _lines(table)
        numbers = pd.DataFrame(rows, columns=header)
    write_text(path.with_suffix(".csv"), to_csv(numbers))
    write_text(path.with_suffix(".md"), to_markdown(table))
    write_text(path.with_suffix(".tex"), to_latex(table))


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def _lines(table: pd.DataFrame) -> list[list[str]]:
    """The header and the rows, with each cell on one line."""
    rows = [list(table.columns), *table.to_numpy().tolist()]
    return [[re.sub(r"[\s\x00-\x1f\x7f]+", " ", str(cell)) for cell in row] for row in rows]
