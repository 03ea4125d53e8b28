"""From what a user calls a system to the system itself."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from phoneval.errors import InputError, unknown_name
from phoneval.systems.base import System
from phoneval.systems.catalogue import catalogue
from phoneval.systems.user import ImportedSystem, NoSuchModuleError, as_system

_FAMILIES = {
    "hama": "hama:Hama",
    "pocketsphinx": "sphinx:PocketSphinx",
    "hf": "wav2vec:Wav2Vec",
    "zipa": "zipa:Zipa",
    "powsm": "powsm:Powsm",
    "whisper": "whisper:Whisper",
    "gemini": "gemini:Gemini",
    "openai": "openai_chat:OpenAIChat",
    "g2p": "g2p:G2P",
    "cascade": "cascade:Cascade",
    "phonetic-xeus": "xeus:PhoneticXeus",
}
_TAKE_A_MODEL = _FAMILIES.keys() - {"hama", "pocketsphinx", "g2p"}


def find_system(
    system: str | System | Callable[..., Any], settings: Mapping[str, Any] | None = None
) -> System:
    """Find a system by name, `FAMILY:MODEL` or `module:object`, or wrap a function as one."""
    settings = settings or {}
    if not isinstance(system, str):
        name = getattr(system, "name", None) or getattr(system, "__name__", type(system).__name__)
        found = as_system(system, str(name), settings)
        if not found.name:  # Else two classes with like identities would share a store.
            found.name = str(name)
        return found

    name = system.strip()
    if entry := catalogue().get(name.lower()):
        return _built_in(entry.family, entry.name, {**entry.settings, **settings})
    family, colon, model = name.partition(":")
    if family.lower() in _TAKE_A_MODEL:
        if not model:
            raise InputError(f"{family} needs a model, as in {family}:MODEL. See: phoneval systems")
        if "model" in settings:  # A local copy of the model that the name stands for.
            model = settings["model"]
        return _built_in(family.lower(), name, {**settings, "model": model})
    if colon:
        return _imported(name, settings)
    if path := plugins().get(name):
        return ImportedSystem(path, name, settings, str(Path.cwd()))
    if "/" in name and not name.endswith(".py"):
        raise InputError(f"unknown system {name!r}. For a transformers model, use hf:{name}")
    raise unknown_name("system", name, [*catalogue(), *plugins()])


def plugins() -> dict[str, str]:
    """Each system that another package offers, with its `module:object`."""
    offered = entry_points(group="phoneval.systems")
    return {each.name: f"{each.module}:{each.attr}" for each in offered}


def _built_in(family: str, name: str, settings: Mapping[str, Any]) -> System:
    module, _, kind = _FAMILIES[family].partition(":")
    return as_system(getattr(import_module(f"phoneval.systems.{module}"), kind), name, settings)


def _imported(path: str, settings: Mapping[str, Any]) -> System:
    module, _, model = path.partition(":")
    try:
        return ImportedSystem(path, path, settings, str(Path.cwd()))
    except NoSuchModuleError as error:
        if near := get_close_matches(module.lower(), _TAKE_A_MODEL, n=1):
            raise InputError(f"{error}. Did you mean {near[0]}:{model}?") from None
        raise
