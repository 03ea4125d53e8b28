"""Settings arrive as text from the command line, or typed from a plan or Python."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import field
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from phoneval.errors import InputError, unknown_name

T = TypeVar("T")

_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_WANTED = {bool: "on or off", int: "a whole number", float: "a number", str: "some text"}


def setting(
    default: T,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    keyed: Literal["always", "if changed", "never"] = "always",
) -> T:
    """A field of a built-in system. `keyed` says when it enters the store's key.

    Use `never` if it cannot change a result, and `if changed` for a setting that is added to a
    released system, so that the output which users have stored is still found.
    """
    return field(default=default, metadata={"range": (least, most), "keyed": keyed})


def parse_settings(
    system: str, given: Mapping[str, Any], types: Mapping[str, Any]
) -> dict[str, Any]:
    """Give each value the type that `types` names for it, or refuse it."""
    parsed = {}
    for key, value in given.items():
        name = key if key in types else key.replace("-", "_")
        if not types:
            raise InputError(f"{system} has no settings, but was given {key!r}")
        if name not in types:
            raise unknown_name(f"{system} setting", key, types)
        if name in parsed:
            raise InputError(f"the setting {name} is given two values")
        parsed[name] = _parse_value(name, value, types[name])
    return parsed


def _parse_value(name: str, value: Any, kind: Any) -> Any:
    text = str(value).strip()
    if get_origin(kind) in (Union, UnionType):
        kinds = [each for each in get_args(kind) if each is not NoneType]
        if NoneType in get_args(kind) and text.lower() == "none":
            return None
        return _parse_value(name, value, kinds[0]) if len(kinds) == 1 else value
    if get_origin(kind) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(kind)}
        if text.lower() not in choices:
            raise unknown_name(name, value, choices)
        return choices[text.lower()]
    if kind not in _WANTED:
        return value
    if kind is bool and text.lower() in _SWITCHES:
        return _SWITCHES[text.lower()]
    if kind is str and text and isinstance(value, str | int | PathLike):
        return text
    if kind in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := kind(text)):
                return number
    raise InputError(f"the setting {name} takes {_WANTED[kind]}, not {value!r}")
