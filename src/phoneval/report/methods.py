"""A methods paragraph and its references, for a paper."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from phoneval.errors import counted
from phoneval.formats.results import SavedResult
from phoneval.phones.signature import Signature
from phoneval.report.boards import Board, convention_of, part_of_corpus
from phoneval.report.downstream import ProbeTask
from phoneval.report.names import system_name
from phoneval.report.wording import (
    METRIC_NAMES,
    convention_words,
    listed,
    provenance_words,
)

_TEXTS = tomllib.loads(files("phoneval.report").joinpath("methods.toml").read_text("utf-8"))
_DEPARTURES = ("settings", "subset", "corpus", "made_splits", "clip_split", "told")
"""The flags that say where a probe did not follow the published protocol."""


@dataclass(frozen=True)
class Methods:
    paragraphs: Sequence[str]
    references: Sequence[str]
    bibtex: str


def write_methods(
    results: Sequence[SavedResult], boards: Sequence[Board], tasks: Sequence[ProbeTask]
) -> Methods:
    versions = listed(sorted({str(each.summary["version"]) for each in results}))
    parts = [
        [f"Figures were computed with phoneval {versions}.", *_scores(boards)],
        list(_probes(tasks)),
        list(dict.fromkeys(_other_kinds(results))),
    ]
    paragraphs = [" ".join(sentences) for sentences in parts if sentences]
    cited = [each for each in _TEXTS["works"] if any(each["cited"] in p for p in paragraphs)]
    credits = {each.summary.get("credit") for each in results} | {
        task["credit"]
        for each in results
        if each.kind == "benchmark"
        for task in each.summary["tasks"]
    }
    return Methods(
        paragraphs,
        [each["text"] for each in cited] + sorted(filter(None, credits)),
        "\n".join(each["bibtex"] for each in cited),
    )


def _other_kinds(results: Sequence[SavedResult]) -> Iterator[str]:
    for name, text in _TEXTS["kinds"].items():
        yield from (text.format_map(each.summary) for each in results if _is_true_of(name, each))


def _is_true_of(sentence: str, saved: SavedResult) -> bool:
    summary = saved.summary
    match sentence, saved.kind:
        case "benchmark", "benchmark":
            return any(row["published"] for table in summary["tables"] for row in table["rows"])
        case "scores", "overcorrection":
            return bool(summary["evidence"] == "scores")
        case "threshold", "inventory":
            return bool(summary["threshold"])
        case "inventory", "inventory":
            return summary["exact"] is not None
    return sentence == saved.kind


def _scores(boards: Sequence[Board]) -> Iterator[str]:
    if not boards:
        return
    yield _TEXTS["per"]
    if any("pfer" in board.metrics for board in boards):
        yield _TEXTS["pfer"]
    by_signature = defaultdict(list)
    for board in boards:
        by_signature[
            str(Signature.joint(Signature.of_summary(e.summary) for e in board.entries))
        ].append(board)
    for signature, alike in by_signature.items():
        for board in alike:
            yield from _test(board)
        summary = alike[0].summary
        name = convention_of(summary)["convention"]
        yield f"Scoring followed the {name} convention. {convention_words(summary)}"
        yield f"The signature is {signature}."
    if any(board.summary["interval"]["per"] for board in boards):
        yield _TEXTS["intervals"]
    if any(board.differences for board in boards):
        yield _TEXTS["ties"]


def _test(board: Board) -> Iterator[str]:
    summary, interval = board.summary, board.coarsest.summary["interval"]
    systems = listed(list(dict.fromkeys(_system(each.summary) for each in board.entries)))
    size = ", ".join([*part_of_corpus(summary), counted(summary["utterances"], "utterance")])
    corpus = ("a subset of " if summary.get("subset") else "") + summary["corpus"]
    phones = counted(summary["reference_phones"], "reference phone")
    resampling = f"; {interval['resamples']:,} resamples by {interval['unit']}"
    yield f"We scored {systems} on {corpus} ({size}, {phones}{resampling * bool(interval['per'])})."
    for each in board.entries:
        if failed := each.summary.get("failed"):
            clips = counted(len(failed), "utterance")
            yield f"The output of {each.name} was scored as empty for {clips} on which it failed."
    yield from dict.fromkeys(provenance_words(each.summary) for each in board.entries)


def _system(summary: Mapping[str, Any]) -> str:
    identity = summary.get("identity")
    revision = identity.get("revision") if isinstance(identity, Mapping) else None
    return system_name(summary) + (f" (revision {str(revision)[:12]})" if revision else "")


def _probes(tasks: Sequence[ProbeTask]) -> Iterator[str]:
    if not tasks:
        return
    yield _TEXTS["probes"]
    yield from (text for name, text in _TEXTS["methods"].items() if _uses(tasks, name))
    for task in tasks:
        summaries = [row.saved.summary for rows in task.methods.values() for row in rows]
        clips = listed([f"{count:,} {part}" for part, count in task.summary["clips"].items()])
        metric = METRIC_NAMES.get(task.summary["metric"], task.summary["metric"])
        seeds = sorted({len(each["seeds"]) for each in summaries if each["probe"] != "prompt"})
        over = (
            f", averaged over {' or '.join(map(str, seeds))} seeds" if max(seeds or [1]) > 1 else ""
        )
        yield f"For {task.title} ({clips} clips) we report {metric} × 100{over}."
        yield from dict.fromkeys(
            text
            for each in summaries
            for flag, text in each["flags"].items()
            if flag in _DEPARTURES
        )


def _uses(tasks: Sequence[ProbeTask], method: str) -> bool:
    return any(method in task.methods for task in tasks)
