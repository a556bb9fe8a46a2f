"""What format version 1 saved, as version 2 holds it. The files themselves are left alone."""

import tomllib
from typing import Any

import numpy as np
import pandas as pd

from baselines.algorithm import Arrays
from baselines.config.catalog import BUILT_IN, is_lossy
from baselines.runs.arrays import SavedArrays, group, under
from baselines.runs.tables import EPISODE_COLUMNS, EPISODES, EVALUATIONS, TESTS, no_tests

_NEW_COLUMNS = "arrival_rate", "sum_of_costs"
# pmrl-om then had pmrl-plus's settings, all turned off.
_PLUS_SETTINGS_OFF = {
    "others_pay": True,
    "contested_bids": False,
    "team_bids": False,
    "patience": 5000,
    "notice_changes": False,
    "soften_on_switch": False,
    "input_gain": None,
}


def header(fields: dict[str, Any]) -> dict[str, Any]:
    if fields["format_version"] > 1:
        return fields
    options, task, wrappers = fields.get("options"), fields.get("task"), []
    if isinstance(options, dict) and "task_under_wrappers" in options:
        task, wrappers = (
            options.pop("task_under_wrappers"),
            [{"name": "wrappers", "settings": None}],
        )
        fields["env_name"] = tomllib.loads(task).get("name", "custom")
    is_foreign = task is None and bool(fields.get("spaces"))
    if (is_foreign or wrappers) and isinstance(options, dict):
        options["guessed_success"] = True  # it was read off the outermost env's flags and steps
    return fields | {
        "task": task,
        "wrappers": wrappers,
        "has_label": False,
        "is_described": not (wrappers or is_foreign or is_lossy(fields.get("settings"))),
    }


def settings(name: str, saved: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The algorithm's name and settings. A `pmrl-om` with any change of ours is a `pmrl-plus`."""
    if name != "pmrl-om":
        return name, saved
    if any(saved.get(key, off) != off for key, off in _PLUS_SETTINGS_OFF.items()):
        other_defaults = {key: off for key, off in _PLUS_SETTINGS_OFF.items() if key != "patience"}
        return "pmrl-plus", other_defaults | {"learning_rate": 0.0007} | saved
    return name, {key: value for key, value in saved.items() if key not in _PLUS_SETTINGS_OFF}


def study_entry(name: str, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The same for a study file, which spells `None` as a word."""
    if name == "pmrl-om" and given.get("input_gain") == "none":
        given = given | {"input_gain": None}
    return settings(name, given)


def first_settings(name: str, current: dict[str, Any]) -> dict[str, Any]:
    """Settings as version 1 would have recorded them, by which a sweep names its folders."""
    if name not in BUILT_IN:
        return current
    kept = {key: value for key, value in current.items() if (key, value) != ("encoder", "mlp")}
    return kept | _PLUS_SETTINGS_OFF if name == "pmrl-om" else kept


def episodes(table: pd.DataFrame) -> pd.DataFrame:
    """Nobody counted the new columns, so they are missing."""
    table = table.assign(**{name: np.nan for name in _NEW_COLUMNS if name not in table})
    usual = [name for name in EPISODE_COLUMNS if name in table]
    return table[[*usual, *(name for name in table if name not in usual)]]


def checkpoint_rows(tables: dict[str, Arrays]) -> dict[str, Arrays]:
    if TESTS in tables:
        return tables
    for name in tables.keys() & {EPISODES, EVALUATIONS}:
        old = tables[name]
        new = {column: np.full(len(old.get("steps", ())), np.nan) for column in _NEW_COLUMNS}
        given = old | new | {key: old[key].astype(np.int8) for key in old.keys() & {"success"}}
        tables[name] = {column: given[column] for column in EPISODE_COLUMNS if column in given}
        tables[name] |= {column: old[column] for column in old if column not in EPISODE_COLUMNS}
    return tables | {TESTS: no_tests()}


def checkpoint_state(state: Arrays) -> Arrays:
    if "format_version" in state:
        return state
    if tally := group("tally", state):
        steps = (tally["total_steps"][0] - tally["started_at"]) // len(tally["started_at"])
        totals = _statistics(steps, tally["collisions"].sum(axis=1), tally["returns"])
        state = SavedArrays(state | under("statistics", totals))
    if (old := state.get("learner/collector/totals")) is not None:
        totals = _statistics(old[:, 0].astype(int), old[:, 1].astype(int), old[:, 2:])
        state = SavedArrays(state | under("learner/collector/statistics", totals))
    return state


def _statistics(steps: Any, collisions: Any, returns: Any) -> Arrays:
    """An agent that is already on its goal is taken to have just arrived."""
    costs = np.repeat(steps[:, None], returns.shape[1], axis=1)
    return {"steps": steps, "collisions": collisions, "returns": returns, "costs": costs}
