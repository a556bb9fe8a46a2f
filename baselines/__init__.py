"""Learners for hetero-mazes, and the tools to train, compare and report them.

Names are imported on first use, so that `--help` is quick and a missing extra is one clear line.
"""

import importlib
from typing import TYPE_CHECKING, Any

from hetero_mazes.extras import require_extra

if TYPE_CHECKING:
    from baselines.algorithm import Algorithm, Policy, Recorder, Start
    from baselines.config.catalog import algorithm_names
    from baselines.envs.spaces import task_of
    from baselines.evaluation.evaluate import evaluate, replay
    from baselines.experiments.report import report
    from baselines.experiments.summary import summarize
    from baselines.experiments.sweep import sweep
    from baselines.runs.loading import load
    from baselines.runs.record import Run
    from baselines.training.train import resume, train

_HOMES = {
    "Algorithm": "algorithm",
    "Policy": "algorithm",
    "Recorder": "algorithm",
    "Run": "runs.record",
    "Start": "algorithm",
    "algorithm_names": "config.catalog",
    "evaluate": "evaluation.evaluate",
    "load": "runs.loading",
    "replay": "evaluation.evaluate",
    "report": "experiments.report",
    "resume": "training.train",
    "summarize": "experiments.summary",
    "sweep": "experiments.sweep",
    "task_of": "envs.spaces",
    "train": "training.train",
}

__all__ = [
    "Algorithm",
    "Policy",
    "Recorder",
    "Run",
    "Start",
    "algorithm_names",
    "evaluate",
    "load",
    "replay",
    "report",
    "resume",
    "summarize",
    "sweep",
    "task_of",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'baselines' has no attribute {name!r}")
    require_extra("baselines")
    return getattr(importlib.import_module(f"baselines.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
