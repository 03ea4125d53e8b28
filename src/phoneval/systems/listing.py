"""Which systems exist, and whether each can run here. Nothing here touches the network."""

import shlex
from dataclasses import fields
from typing import Any

from phoneval.errors import PhonevalError
from phoneval.systems.base import System
from phoneval.systems.builtin import BuiltIn
from phoneval.systems.catalogue import catalogue
from phoneval.systems.finding import find_system, plugins
from phoneval.systems.pretrained import Pretrained

_FACTS = ("licence", "size", "architecture", "loss", "languages")


def list_systems() -> list[dict[str, Any]]:
    """Describe every system that has a name. `remedy` is None for one that is `ready`."""
    described = []
    for name in {**catalogue(), **plugins()}:
        try:
            described.append(describe(find_system(name)))
        except PhonevalError as error:  # One broken plug-in must not hide the others.
            described.append({**_facts(name), "ready": False, "remedy": str(error), "settings": {}})
    return described


def describe(system: System) -> dict[str, Any]:
    name, remedy = system.name, _remedy(system)
    described = {**_facts(name), "ready": remedy is None, "remedy": remedy, "settings": {}}
    if isinstance(system, BuiltIn):
        described["settings"] = {each.name: getattr(system, each.name) for each in fields(system)}
    # A model that is not here yet cannot tell what it gives.
    if not described["gives"] and remedy is None:
        described["gives"] = sorted(system.gives)
    return described


def _facts(name: str) -> dict[str, Any]:
    entry = catalogue().get(name.lower())
    facts = {fact: getattr(entry, fact, None) for fact in _FACTS}
    return {"name": name, "gives": list(entry.gives if entry else ()), **facts}


def _remedy(system: System) -> str | None:
    try:
        if not isinstance(system, BuiltIn):
            system.check()
            return None
        system.check_installed()
        if isinstance(system, Pretrained) and not system.checkpoint.is_here():
            fetch = shlex.join(["phoneval", "systems", system.name, "--fetch"])
            return f"{system.name} downloads on its first run. To do that now, run: {fetch}"
    except PhonevalError as error:
        return str(error)
    return None
