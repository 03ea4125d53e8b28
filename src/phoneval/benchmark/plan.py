"""A plan: which systems meet which tasks, and how."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phoneval.errors import InputError, unknown_name
from phoneval.formats.text import read_text
from phoneval.phones.convention import ALPHABETS, Convention
from phoneval.probes.method import NEEDS, PUBLISHED_SCHEDULES, PUBLISHED_SEEDS, ProbeOptions
from phoneval.probes.targets import TARGETS
from phoneval.probes.tasks import TASKS, Task, at_home, find_task, names_a_corpus
from phoneval.records import Provenance
from phoneval.systems.catalogue import paper_settings
from phoneval.systems.shown import shown_settings

KINDS = (*NEEDS, "few-shot")
_SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("plans").glob("*.toml"))}
_Types = Mapping[str, tuple[type, ...]]
_PLAN: _Types = {
    "systems": (list,),
    "tasks": (list,),
    "kinds": (list,),
    "convention": (str,),
    "paper_settings": (bool,),
    "seeds": (int,),
    "limit": (int,),
    "training": (dict,),
}
_SYSTEM: _Types = {
    "name": (str,),
    "title": (str,),
    "settings": (dict,),
    "kinds": (list,),
    "layer": (str, int),
}
_TASK: _Types = {
    "name": (str,),
    "data": (str,),
    "label": (str, list),
    "target": (str,),
    "split": (str,),
    "limit": (int,),
    "columns": (dict,),
    "alphabet": (str,),
    "provenance": (str,),
    "instruction": (str,),
}
_TYPE_NAMES = {
    bool: "true or false",
    list: "a list",
    dict: "a table",
    str: "text in quotes",
    int: "a whole number",
}


@dataclass(frozen=True, kw_only=True)
class PlannedSystem:
    name: str
    title: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    methods: Mapping[str, ProbeOptions]
    """By kind."""


@dataclass(frozen=True, kw_only=True)
class PlannedTask:
    name: str
    task: Task | None
    """None for a user's own."""
    data: str | None = None
    label: str | Sequence[str] | None = None
    target: str | None = None
    split: str | None = None
    limit: int | None = None
    columns: Mapping[str, str] | None = None
    alphabet: str | None = None
    provenance: Provenance | None = None
    instruction: str | None = None

    @property
    def probed(self) -> bool:
        return bool(self.task.target if self.task else self.label)


@dataclass(frozen=True)
class Plan:
    path: Path
    convention: str
    systems: Sequence[PlannedSystem]
    tasks: Sequence[PlannedTask]

    @property
    def identity(self) -> str:
        return self.path.stem if self.path in _SHIPPED.values() else str(self.path.resolve())


def read_plan(
    plan: str | os.PathLike[str], systems: Sequence[str] = (), data: Mapping[str, str] | None = None
) -> Plan:
    """Read a plan's file, or a shipped plan by name, with more `systems` and other `data`."""
    path = Path(plan)
    if not path.is_file():
        if os.fspath(plan).removesuffix(".toml") not in _SHIPPED:
            raise InputError(
                f"there is no plan {path}. Give a TOML file, or {' or '.join(_SHIPPED)}."
            )
        path = _SHIPPED[path.stem]
    text = read_text(path)
    try:
        return _plan(path, tomllib.loads(text), systems, data or {})
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _plan(
    path: Path, table: dict[str, Any], more_systems: Sequence[str], data: Mapping[str, str]
) -> Plan:
    _check_keys(table, _PLAN, "key")
    trained: _Types = dict.fromkeys(PUBLISHED_SCHEDULES, (dict,))
    _check_keys(table.get("training", {}), trained, "kind under [training]")
    convention = table.get("convention", "prism")
    Convention.of(convention)
    systems = [_system(each, table) for each in [*table.get("systems", ()), *more_systems]]
    entries = [_task_entry(each, path.parent) for each in table.get("tasks", ())]
    for name, location in data.items():
        matching = [each for each in entries if each["name"].lower() == name.lower()]
        if not matching:
            raise unknown_name("task of this plan", name, [each["name"] for each in entries])
        matching[0]["data"] = at_home(location)
    tasks = [_task({"limit": table.get("limit"), **each}) for each in entries]
    _check_names("systems", [each.title for each in systems], "title")
    _check_names("tasks", [each.name for each in tasks], "name")
    return Plan(path, convention, systems, tasks)


def _system(entry: object, plan: Mapping[str, Any]) -> PlannedSystem:
    table = _named_table(entry, _SYSTEM, "system")
    settings, layer = table.get("settings", {}), table.get("layer", "last")
    methods = {}
    for kind in table.get("kinds", plan.get("kinds", list(NEEDS))):
        if kind not in KINDS:
            raise unknown_name("kind", kind, KINDS)
        methods[kind] = ProbeOptions(
            "prompt" if kind == "few-shot" else kind,
            seeds=plan.get("seeds", PUBLISHED_SEEDS),
            layer=layer if kind == "representation" else "last",
            training=plan.get("training", {}).get(kind, {}),
            few_shot=kind == "few-shot",
        )
    changes = [shown_settings(settings)] if settings else []
    changes += [f"layer {layer}"] * (layer != "last")
    title = table.get("title") or table["name"] + (f" ({', '.join(changes)})" if changes else "")
    if plan.get("paper_settings"):
        own = {key.replace("-", "_") for key in settings}
        paper = paper_settings(table["name"])
        settings = {**{key: paper[key] for key in paper if key not in own}, **settings}
    return PlannedSystem(name=table["name"], title=title, settings=settings, methods=methods)


def _task_entry(entry: object, folder: Path) -> dict[str, Any]:
    table = _named_table(entry, _TASK, "task")
    name, _, location = table["name"].partition(":")
    if location and find_task(name) and "data" not in table:
        table.update(name=name, data=location)
    if "data" in table:
        table["data"] = _beside(folder, table["data"])
    return table


def _beside(folder: Path, data: str) -> str:
    """DATA with any relative path taken from the plan's folder."""
    name, colon, path = data.partition(":") if names_a_corpus(data, folder) else ("", "", data)
    return name + colon + (str(folder.absolute() / at_home(path)) if path else "")


def _task(table: dict[str, Any]) -> PlannedTask:
    name, task = table["name"], find_task(table["name"])
    if task is None and "data" not in table:
        raise InputError(f"{unknown_name('task', name, TASKS)} A task of your own needs `data`.")
    if task and {"label", "target"} & table.keys():
        raise InputError(f"{task.name} has its own labels. To predict others, give it a new name.")
    if name.lower() in ("score", "seen", "unseen"):
        raise InputError(f"{name!r} names an aggregate, so give the task another name")
    if table["limit"] is not None and table["limit"] < 1:
        raise InputError(f"the limit must be at least 1, not {table['limit']}")
    if "target" in table and table["target"] not in TARGETS:
        raise unknown_name("target", table["target"], TARGETS)
    if "target" in table and not table.get("label"):
        raise InputError(f"the task {name} has a target, so it needs a `label`")
    if not all(
        isinstance(each, str)
        for each in [*table.get("label", ()), *table.get("columns", {}).values()]
    ):
        raise InputError(f"the labels and columns of {name} must be text in quotes")
    if "alphabet" in table and table["alphabet"] not in ALPHABETS:
        raise unknown_name("alphabet", table["alphabet"], ALPHABETS)
    if "provenance" in table:
        table["provenance"] = Provenance.parse(table["provenance"])
    return PlannedTask(**{**table, "name": task.name if task else name, "task": task})


def _named_table(entry: object, types: _Types, what: str) -> dict[str, Any]:
    table = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(table, dict):
        raise InputError(f"each {what} is a name in quotes or a table, not {entry!r}")
    _check_keys(table, types, f"key of a {what}")
    if not table.get("name"):
        raise InputError(f"a {what} has no `name`")
    return dict(table)


def _check_keys(table: Mapping[str, Any], types: _Types, what: str) -> None:
    for key, value in table.items():
        if key in _PLAN and key not in types:
            raise InputError(f"`{key}` belongs at the top of the plan, above the first [table]")
        if key not in types:
            raise unknown_name(what, key, types)
        if type(value) not in types[key]:
            expected = " or ".join(_TYPE_NAMES[each] for each in types[key])
            raise InputError(f"`{key}` takes {expected}, not {value!r:.60}")


def _check_names(what: str, names: Sequence[str], key: str) -> None:
    if not names:
        raise InputError(f"the plan lists no {what}")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two {what} are called {repeated[0]!r}. Give each its own `{key}`.")
