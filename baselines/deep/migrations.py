"""A deep run's arrays of format version 1, as they are held now. The files are left alone."""

import re
from typing import Any

import numpy as np

from baselines.algorithm import Arrays
from baselines.deep.change_detection import new_detector_state
from baselines.runs.arrays import SavedArrays, group, under

_PARTS = "trunk", "policy", "value"
_KINDS = "weight", "bias", "weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"
_WEIGHT = re.compile(rf"(\d+)\.({'|'.join(_PARTS)})\.(\d+)\.(?:cells\.)?({'|'.join(_KINDS)})")
_RENAMED = {  # the starts of names in a checkpoint
    "collector/waiting_pays": "collector/paid_while_waiting",
    "trainer/trips/": "trainer/episode_states/",
    "trainer/centre_": "trainer/mean_view_",
    "trainer/taken": "trainer/taken_after",
    "trainer/places": "trainer/goal_blocks",
    "trainer/rivals": "trainer/rivals_fewest",
}


def policy(arrays: Arrays, learner: Any) -> Arrays:
    if not (old := group("networks", arrays)):
        return arrays
    new = {"grids": np.zeros((arrays["agents"].shape[-1], 3), np.int64)}
    for number, owner in _owners(old, learner):
        for name, was in _weight_names(old, number).items():
            new[f"network/{owner}.{name}"] = _without_reset_input(name, old[was])
        if (centre := old[f"{number}.centre"]).size:
            new[f"network/{owner}.centering.mean"] = centre
    return SavedArrays(new | {name: arrays[name] for name in ("agents", "state_size")})


def checkpoint(arrays: Arrays, learner: Any) -> Arrays:
    if not (old := group("policy/networks", arrays)):
        return arrays
    new = under("policy", policy(group("policy", arrays), learner))
    for name, values in arrays.items():
        start = next((start for start in _RENAMED if name.startswith(start)), "")
        if not name.startswith("policy/"):
            new[_RENAMED.get(start, "") + name.removeprefix(start)] = values
    for number, owner in _owners(old, learner):
        shapes = {name: old[was].shape for name, was in _weight_names(old, number).items()}
        if (squares := arrays.get(f"trainer/squares_{number}")) is not None:
            flat = np.concatenate([part.ravel() for part in _split(squares, shapes).values()])
            new[f"trainer/mean_squares_{number}"] = np.maximum(flat - 0.1, 0)  # they included ε
        if adam := group(f"trainer/adam_{number}", arrays):
            for moment in ("exp_avg", "exp_avg_sq"):
                for name, values in _split(adam[moment], shapes).items():
                    prefix = f"trainer/optimizers/{owner}/{name}"
                    new[f"{prefix}/{moment}"], new[f"{prefix}/step"] = values, adam["step"]
        lstms = [name.partition(".")[0] for name in shapes if name.endswith("weight_ih_l0")]
        for name, state in zip(lstms, arrays.get(f"collector/memory_{number}", ()), strict=False):
            new[f"collector/{owner}.{name}"] = np.hstack(state)
    if "trainer/first_met" in arrays:
        new["trainer/began_at"] = arrays["trainer/trips/began_at"][0]
        for agent, inputs in enumerate(arrays["policy/agents"][0]):  # the detector starts afresh
            new |= under(f"trainer/detector_{agent}", new_detector_state(inputs))
    return SavedArrays(new)


def _owners(old: Arrays, learner: Any) -> list[tuple[int, str]]:
    numbers = range(sum(name.endswith(".centre") for name in old))
    return [(i, "shared" if vars(learner).get("shared_weights") else f"agent_{i}") for i in numbers]


def _weight_names(old: Arrays, number: int) -> dict[str, str]:
    """One network's old names by their new ones, in the order of its parameters."""
    matches = (_WEIGHT.fullmatch(name) for name in old)
    found = sorted(
        (_PARTS.index(m[2]), int(m[3]), _KINDS.index(m[4]), m[0])
        for m in matches
        if m and int(m[1]) == number
    )
    last, names = {part: layer for part, layer, _, _ in found}, {}
    for part, layer, kind, name in found:
        if ".cells." in name:  # without a trunk, the policy side was the whole actor
            module = ("rnn", "policy_rnn" if 0 in last else "rnn", "value_rnn")[part]
        elif part and layer == last[part]:
            module = ("action_head", "value_head")[part - 1]
        else:
            module = f"{'value_' * (part == 2)}encoder.{layer // 2}"  # the ReLUs had numbers
        names[f"{module}.{_KINDS[kind]}"] = name
    return names


def _split(flat: Any, shapes: dict[str, tuple[int, ...]]) -> Arrays:
    """An optimiser's vector, by parameter."""
    ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
    if flat.shape != (ends[-1],):
        raise ValueError("the checkpoint is damaged: its optimiser does not fit its weights")
    parts = zip(shapes.items(), np.split(flat, ends[:-1]), strict=True)
    return {name: _without_reset_input(name, part.reshape(shape)) for (name, shape), part in parts}


def _without_reset_input(name: str, values: Any) -> Any:
    """An LSTM had one more input, which cleared its state between episodes."""
    return values[..., :-1] if name.endswith("weight_ih_l0") else values
