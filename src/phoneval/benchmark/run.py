"""Every system of a plan on every task, then the leaderboard."""

import copy
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phoneval.benchmark.cells import Cell
from phoneval.benchmark.export import CSV_HEADER, csv_rows, export
from phoneval.benchmark.layout import skipped_name
from phoneval.benchmark.measuring import Bench, Entrant, OpenTask
from phoneval.benchmark.plan import Plan, PlannedSystem, PlannedTask, read_plan
from phoneval.benchmark.published import SOURCE
from phoneval.benchmark.tables import leaderboard
from phoneval.errors import NotReadyError, PhonevalError
from phoneval.formats.results import SavedResult, save_result
from phoneval.probes.method import NEEDS
from phoneval.running.execution import Execution, ShardFinished
from phoneval.running.streams import printing_to_stderr
from phoneval.scoring.notebook import data_frame
from phoneval.systems import find_system


@dataclass(frozen=True)
class BenchmarkResult:
    saved: SavedResult = field(repr=False)
    exports: Mapping[str, Path]
    """The files for `markdown`, `latex`, `csv` and `json`."""

    @property
    def ok(self) -> bool:
        """Whether something was measured and nothing went wrong. Missing corpora do not count."""
        return bool(self.saved.summary["ok"])

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(dict(self.saved.summary))

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each figure."""
        rows = csv_rows(self.saved.summary)
        return data_frame(dict(zip(CSV_HEADER, row, strict=True)) for row in rows)


def run_benchmark(
    plan: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] = "runs",
    systems: Sequence[str] = (),
    data: Mapping[str, str | os.PathLike[str]] | None = None,
    execution: Execution | None = None,
    allow_commands: bool = False,
) -> BenchmarkResult:
    """Run a TOML plan, or the shipped `paper` or `quick`, doing only what `out` lacks.

    `systems` join the plan's own, and `data` says where a task's corpus is.
    """
    read = read_plan(plan, systems, {task: os.fspath(at) for task, at in (data or {}).items()})
    bench = Bench(Path(out), execution or Execution(), read.convention)
    ledger = _Ledger()
    entrants = [each for planned in read.systems if (each := _enter(planned, read, ledger))]
    # All corpora and labels are checked before the first model loads.
    opened = (_open(planned, read.convention, allow_commands, ledger) for planned in read.tasks)
    tasks = [task for task in opened if task]
    for task in tasks:
        for entrant in entrants:
            _measure(bench, entrant, task, ledger)
    if ledger.shards:
        raise _all_shares(ledger)

    summary = {
        "plan": read.path.stem,
        "convention": read.convention,
        "systems": [
            {
                "title": each.planned.title,
                "name": each.system.name,
                "settings": {key: str(value) for key, value in each.planned.settings.items()},
            }
            for each in entrants
        ],
        "tasks": [_about(task) for task in tasks],
        **leaderboard(ledger.measured, {task.planned.name: task.metric for task in tasks}),
        "published_source": SOURCE,
        "skipped": ledger.skipped,
        "ok": ledger.ok,
    }
    saved = save_result(bench.out, "benchmark", read.path.stem, read.identity, summary)
    return BenchmarkResult(saved, export(saved))


@dataclass
class _Ledger:
    measured: dict[str, dict[str, dict[str, Cell]]] = field(default_factory=dict)
    """By table, system and task."""
    skipped: list[dict[str, Any]] = field(default_factory=list)
    shards: dict[str, ShardFinished] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        rows = [cells for table in self.measured.values() for cells in table.values()]
        failed = any("failed" in cell.flags for cells in rows for cell in cells.values())
        return bool(rows) and not failed and not any(each["error"] for each in self.skipped)

    @contextmanager
    def skipping(
        self,
        system: str | None,
        task: str | None,
        kind: str | None = None,
        *,
        optional: bool = False,
    ) -> Iterator[None]:
        """List a failure and go on. It is an error unless something is merely not at hand."""
        try:
            yield
        except PhonevalError as reason:
            error = not (optional or isinstance(reason, NotReadyError))
            entry = {"system": system, "task": task, "kind": kind, "reason": str(reason)}
            self.skipped.append({**entry, "error": error})
            print(f"Skipping {skipped_name(entry)}: {reason}", file=sys.stderr)


def _enter(planned: PlannedSystem, plan: Plan, ledger: _Ledger) -> Entrant | None:
    """A mistyped system stops the run at once. A user's module may lie beside the plan."""
    module, colon, _ = planned.name.partition(":")
    top = plan.path.parent / module.partition(".")[0]
    beside = (
        bool(colon)
        and top.name.isidentifier()
        and (top.with_suffix(".py").exists() or top.is_dir())
    )
    try:
        with printing_to_stderr(), chdir(plan.path.parent) if beside else nullcontext():
            system = find_system(planned.name, planned.settings)
            # Some systems must download a model's description to tell what they give.
            return Entrant(planned, system, frozenset(system.gives), beside)
    except NotReadyError:
        with ledger.skipping(planned.title, None):
            raise
    return None


def _open(
    planned: PlannedTask, convention: str, allow_commands: bool, ledger: _Ledger
) -> OpenTask | None:
    absent = planned.data is None and not (planned.task and planned.task.fetched)
    with ledger.skipping(None, planned.name, optional=absent):
        return OpenTask.of(planned, convention, allow_commands)
    return None


def _measure(bench: Bench, entrant: Entrant, task: OpenTask, ledger: _Ledger) -> None:
    title, name = entrant.planned.title, task.planned.name
    needs = {"transcript" if task.is_inventory else "pfer": "phones"}
    if task.problem:
        needs = {kind: NEEDS[method.kind] for kind, method in entrant.planned.methods.items()}
    tables = [table for table, need in needs.items() if need in entrant.gives]
    if not tables:
        with ledger.skipping(title, name, optional=True):
            lacking = " or ".join(dict.fromkeys(needs.values())).replace("_", " ")
            raise PhonevalError(f"it gives no {lacking}" if needs else "its `kinds` are empty")
    for table in tables:
        print(f"{title} on {name}: {table}", file=sys.stderr)
        with ledger.skipping(title, name, table):
            try:
                cell = bench.measure(entrant, task, table)
                ledger.measured.setdefault(table, {}).setdefault(title, {})[name] = cell
            except ShardFinished as share:
                ledger.shards[f"{title} on {name} ({table})"] = share


def _all_shares(ledger: _Ledger) -> ShardFinished:
    shares = ledger.shards.values()
    failed = {
        f"{cell}: {name}": why
        for cell, share in ledger.shards.items()
        for name, why in share.failed.items()
    }
    failed |= {skipped_name(each): each["reason"] for each in ledger.skipped if each["error"]}
    return ShardFinished(next(iter(shares)).shard, sum(each.utterances for each in shares), failed)


def _about(opened: OpenTask) -> dict[str, Any]:
    task, corpus = opened.planned.task, opened.corpus
    return {
        "name": opened.planned.name,
        "title": task.title if task else opened.planned.name,
        "group": task.group if task else None,
        "metric": opened.metric,
        "data": dict(corpus.source),
        "credit": corpus.credit,
        "provenance": None if opened.problem else str(corpus.provenance),
        "unverified": list(task.unverified) if task else [],
    }
