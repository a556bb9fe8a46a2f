"""Optional dependencies, and the one line that says how to get a missing one."""

from functools import cache
from importlib.util import find_spec

_MODULES = {
    "baselines": (
        "pandas",
        "scipy",
        "matplotlib",
        "joblib",
        "safetensors",
        "jinja2",
        "tabulate",
        "filelock",
        "psutil",
    ),
    "deep": ("torch", "tensorboard"),
    "sb3": ("stable_baselines3",),
    "cluster": ("distributed",),
}
_ALWAYS = (
    "PIL",
    "gymnasium",
    "numba",
    "numpy",
    "pettingzoo",
    "pydantic",
    "pydantic_core",
    "rich",
    "tomli_w",
    "tyro",
)
LIBRARIES = frozenset(_ALWAYS).union(*_MODULES.values())  # all that our code calls


@cache
def require_extra(extra: str) -> None:
    """Raise `ImportError` unless the libraries of `extra` are installed. Imports none of them."""
    for module in _MODULES[extra]:
        if find_spec(module) is None:
            advice = f'it comes with the extra [{extra}], as in a clone: pip install ".[{extra}]"'
            raise ModuleNotFoundError(f"{module} is not installed; {advice}", name=module)
