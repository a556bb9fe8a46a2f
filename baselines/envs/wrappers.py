"""A user's wrappers around a maze: applying them, and recording them so that they can be rebuilt.

A record has a wrapper's `name` and `settings`. The settings are `None` where we cannot know them.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.config.catalog import as_json
from baselines.config.user_code import import_named

# "my_module:Shaped"; a table with that `name` and its keywords; or anything that takes an env.
WrapperLike: TypeAlias = str | Mapping[str, Any] | Callable[[ParallelEnv], ParallelEnv]
WrapperRecord: TypeAlias = dict[str, Any]


def wrap(
    env: ParallelEnv, wrappers: Sequence[WrapperLike]
) -> tuple[ParallelEnv, list[WrapperRecord]]:
    """`env` inside `wrappers`, the first innermost, and their records."""
    if not isinstance(wrappers, list | tuple):
        raise ValueError(f'wrappers must be a list, such as ["my_module:Shaped"], not {wrappers!r}')
    maze, records = env.unwrapped, []
    for wrapper in wrappers:
        function, record = _read(wrapper)
        env = function(env)
        if not (isinstance(env, ParallelEnv) and env.unwrapped is maze):
            raise ValueError(
                f"the wrapper {record['name']} must give a ParallelEnv whose `unwrapped` is the "
                f"maze that it was given, not {env!r}"
            )
        records.append(record)
    return env, records


def _read(wrapper: Any) -> tuple[Callable[..., Any], WrapperRecord]:
    if callable(wrapper):
        function, settings = wrapper, {}
        if isinstance(wrapper, functools.partial) and not wrapper.args:
            function, settings = wrapper.func, wrapper.keywords
        name = _name_of(function if hasattr(function, "__qualname__") else type(function))
        is_named = (inspect.isfunction(function) or inspect.isclass(function)) and "<" not in name
        return wrapper, _record(name, settings if is_named else None)
    settings = dict(wrapper) if isinstance(wrapper, Mapping) else {"name": wrapper}
    name = settings.pop("name", None)
    if not (isinstance(name, str) and ":" in name):
        raise ValueError(f'a wrapper needs a name such as "my_module:Shaped", unlike {wrapper!r}')
    function = import_named(name, "wrapper")
    try:
        inspect.signature(function).bind("env", **settings)
    except TypeError as error:
        raise ValueError(f"the wrapper {name} does not fit its settings: {error}") from None
    return functools.partial(function, **settings), _record(name, settings)


def _record(name: str, settings: dict[str, Any] | None) -> WrapperRecord:
    """Settings that JSON would change, as it does a tuple, would rebuild another wrapper."""
    saved = as_json(settings)
    return {"name": name, "settings": saved if repr(saved) == repr(settings) else None}


def found_around(env: ParallelEnv) -> list[WrapperRecord]:
    """The records of an env that came already wrapped, or of a subclass of ours."""
    layers: list[Any] = []
    while env is not None and type(env) is not hm.MazeEnv and not any(env is e for e in layers):
        layers.append(env)
        env = vars(env).get("env", vars(env).get("aec_env"))
    return [{"name": _name_of(type(layer)), "settings": None} for layer in reversed(layers)]


def as_arguments(records: Sequence[WrapperRecord]) -> list[WrapperLike] | None:
    """What `wrap` needs to rebuild them, or `None` if the records do not say it all."""
    if any(record["settings"] is None for record in records):
        return None
    return [{**record["settings"], "name": record["name"]} for record in records]


def describe(records: Sequence[WrapperRecord]) -> str:
    def one(record: WrapperRecord) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in (record["settings"] or {}).items())
        return f"{record['name'].rpartition(':')[2].rpartition('.')[2]}({settings})".removesuffix(
            "()"
        )

    return " + ".join(map(one, records))


def _name_of(named: Any) -> str:
    return f"{named.__module__}:{named.__qualname__}"
