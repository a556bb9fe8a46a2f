"""The papers that `hetero-baselines reproduce` repeats.

Each has a study file, and a module with `study`, which reads it, and `conclude`, which sets the
results beside the paper's. Running and reporting are those of any other study.
"""

from importlib.resources import files
from typing import Any

from hetero_mazes.formats.reading import parse_toml


def packaged_table(name: str, seeds: int | None) -> dict[str, Any]:
    """What `name`.toml holds, with another count of seeds if one is given."""
    table = parse_toml(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))
    return table if seeds is None else table | {"seeds": seeds}
