"""The systems that have a name of their own."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from importlib.resources import files
from typing import Any

from phoneval.systems.base import System
from phoneval.systems.builtin import BuiltIn


@dataclass(frozen=True, kw_only=True)
class Entry:
    name: str
    family: str
    gives: Sequence[str]
    licence: str
    size: str
    architecture: str
    loss: str
    languages: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    paper: Mapping[str, Any] = field(default_factory=dict)
    """The settings of the PRiSM paper that are not our defaults."""


@cache
def catalogue() -> dict[str, Entry]:
    text = files("phoneval.systems").joinpath("catalogue.toml").read_text(encoding="utf-8")
    return {name: Entry(name=name, **facts) for name, facts in tomllib.loads(text).items()}


def paper_settings(system: str) -> Mapping[str, Any]:
    """What the PRiSM paper set for this system, given by its name or as `FAMILY:MODEL`."""
    for entry in catalogue().values():
        if system.lower() in (entry.name, f"{entry.family}:{entry.settings.get('model')}".lower()):
            return entry.paper
    return {}


def non_paper_settings(system: System, given: Mapping[str, object]) -> dict[str, object]:
    """Those of the `given` settings that can change a result, and are not the PRiSM paper's."""
    if not isinstance(system, BuiltIn):
        return dict(given)
    entry = catalogue().get(system.name)
    usual = {each.name: each.default for each in fields(system)}
    usual |= {**(entry.settings if entry else {}), **paper_settings(system.name)}
    # The address of a server says nothing about the model that it serves.
    harmless = {
        "url",
        *(each.name for each in fields(system) if each.metadata.get("keyed") == "never"),
    }
    return {
        key: value
        for key, value in given.items()
        if (name := key.replace("-", "_")) not in harmless and getattr(system, name) != usual[name]
    }
