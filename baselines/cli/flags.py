"""An algorithm's settings as command-line flags, with the types and help that its class gives."""

import functools
import inspect
from types import SimpleNamespace
from typing import Annotated, Any

import tyro


def settings_flags(algorithm: type[Any]) -> Any:
    """An annotation that tyro reads as `algorithm`, but whose `vars` are the changed settings.

    The algorithm itself is made later, by `train`, whose errors are the clearer.
    """
    parameters = inspect.signature(algorithm).parameters
    if not parameters:
        return Annotated[Any, tyro.conf.arg(constructor=lambda: SimpleNamespace())]

    @functools.wraps(algorithm.__init__)
    def collect(self: object, **given: Any) -> None:
        vars(self).update({k: v for k, v in given.items() if v != parameters[k].default})

    constructor = inspect.signature(algorithm.__init__)
    own, *others = constructor.parameters.values()
    typed = [each.replace(annotation=_type_of(each)) for each in others]
    collect.__signature__ = constructor.replace(parameters=[own, *typed])  # type: ignore[attr-defined]
    collect.__annotations__ = {each.name: each.annotation for each in typed}
    body = {"__init__": collect, "__doc__": algorithm.__doc__, "__module__": algorithm.__module__}
    return Annotated[type(algorithm.__name__, (algorithm,), body), tyro.conf.OmitArgPrefixes]


def _type_of(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    if parameter.default is None or parameter.default is parameter.empty:
        return int | float | str | None
    return type(parameter.default)
