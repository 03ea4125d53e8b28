"""The systems that have a name of their own."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any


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


@cache
def catalogue() -> dict[str, Entry]:
    text = files("phoneval.systems").joinpath("catalogue.toml").read_text(encoding="utf-8")
    return {name: Entry(name=name, **facts) for name, facts in tomllib.loads(text).items()}
