"""Algorithms by name. A module is imported only when one of its algorithms is asked for."""

import dataclasses
import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from pydantic_core import to_jsonable_python

from baselines.algorithm import Algorithm
from baselines.config.user_code import already_imported, import_named
from hetero_mazes import Task
from hetero_mazes.validation import refuse_unknown, unknown, validated

BUILT_IN = {
    "independent-q": "baselines.tabular.independent_q:IndependentQ",
    "joint-q": "baselines.tabular.joint_q:JointQ",
    "entropy-q": "baselines.tabular.entropy_q:EntropyQ",
    "residual-q": "baselines.tabular.residual_q:ResidualQ",
    "pmrl-om-q": "baselines.tabular.pmrl_om_q:PmrlOmQ",
    "a3c": "baselines.deep.a3c:A3c",
    "pmrl-om": "baselines.deep.pmrl_om:PmrlOm",
    "pmrl-plus": "baselines.deep.pmrl_plus:PmrlPlus",
    "ippo": "baselines.deep.ppo:Ippo",
    "mappo": "baselines.deep.ppo:Mappo",
    "vdn": "baselines.deep.value_decomposition:Vdn",
    "qmix": "baselines.deep.value_decomposition:Qmix",
    "random": "baselines.reference:Random",
    "planner": "baselines.reference:Planner",
}

_UNSAVED = "(not saved)"

AlgorithmLike = str | type | Algorithm


def algorithm_names() -> list[str]:
    """The built-in algorithms. `"my_package:MyAlgorithm"` works wherever one of these does."""
    return list(BUILT_IN)


def algorithm_class(name: str) -> type:
    if name in BUILT_IN:
        found: type = pkgutil.resolve_name(BUILT_IN[name])
        return found
    if ":" not in name:
        raise unknown("algorithm", name, BUILT_IN)
    found = import_named(name, "algorithm")
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise ValueError(f"{name!r} is not an algorithm: a class with a `train` method")
    return found


def is_at_hand(name: str) -> bool:
    """Whether `name` is built in, or an algorithm that this program has imported by itself."""
    try:
        inspect.signature(already_imported(name).train).bind("self", "env", "seed", "recorder")
    except (AttributeError, TypeError, ValueError):
        return name in BUILT_IN
    return True


def make_algorithm(algorithm: AlgorithmLike, settings: Mapping[str, Any]) -> Algorithm:
    """The algorithm for a name, a class or an instance, with `settings` checked and applied."""
    made: Any = algorithm_class(algorithm) if isinstance(algorithm, str) else algorithm
    if not hasattr(made, "train"):
        raise TypeError(f"an algorithm is a name, or has a `train` method; {made!r} is neither")
    if not isinstance(made, type):
        if settings:
            raise ValueError("this algorithm is already made, so give its constructor the settings")
        return cast(Algorithm, made)
    for name, value in settings.items():
        if isinstance(value, dict | list) and _UNSAVED in repr(value):
            raise ValueError(f"the setting {name} could not be saved, as JSON cannot hold {value}")
    parameters = inspect.signature(made).parameters
    if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
        for name in settings.keys() - parameters.keys():
            if name == "change_at" or name in {field.name for field in dataclasses.fields(Task)}:
                raise ValueError(f"{name} is a keyword of the task: hm.get_task(..., {name}=...)")
        refuse_unknown("setting", settings, parameters)
    built: Algorithm = validated(made, settings)
    return built


def name_of(algorithm: Algorithm) -> str:
    """The name under which `algorithm_class` finds this one's class."""
    path = f"{type(algorithm).__module__}:{type(algorithm).__qualname__}"
    return next((name for name, target in BUILT_IN.items() if target == path), path)


def settings_of(algorithm: Algorithm, given: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON holds them: its constructor's keywords, as they were `given` or as it keeps them."""
    parameters = inspect.signature(type(algorithm)).parameters
    kept = {name: getattr(algorithm, name) for name in parameters if hasattr(algorithm, name)}
    values = kept if dataclasses.is_dataclass(algorithm) else kept | dict(given)
    return {
        name: as_json(value)
        for name, value in values.items()
        # A default that JSON cannot hold is left out, so that it applies again on loading.
        if not (name in parameters and value is parameters[name].default and is_lossy(value))
    }


def settings_say_all(algorithm: AlgorithmLike, settings: Mapping[str, Any]) -> bool:
    """Whether two runs of `algorithm` are sure to be alike if they record these `settings`."""
    if is_lossy(settings):
        return False
    if isinstance(algorithm, str | type):
        return True
    parameters = inspect.signature(type(algorithm)).parameters.keys()
    kept = getattr(algorithm, "__dict__", {}).keys()
    is_whole = all(hasattr(algorithm, name) for name in parameters)
    return is_whole and (dataclasses.is_dataclass(algorithm) or kept <= parameters)


def as_json(value: Any) -> Any:
    return to_jsonable_python(value, fallback=_described)


def _described(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else {_UNSAVED: repr(value)}


def is_lossy(value: Any) -> bool:
    return _UNSAVED in repr(as_json(value))
