"""Which phones a transcript probe's answers rest on."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from phoneval.analyses.cues import cues, phone_spans, unit_length
from phoneval.analyses.places import errors_by_place
from phoneval.analyses.probe_results import Source, open_results, out_of, rows_of
from phoneval.analyses.result import AnalysisResult, Record, publish
from phoneval.errors import InputError, warn
from phoneval.probes.result import ProbeResult
from phoneval.scoring.counts import percent

if TYPE_CHECKING:
    from phoneval.analyses.gradients import Attribution

TOLERANCE = 2.0
"""In percent of the difference from the baseline."""
_EXAMPLES = 8
_LONG_ENOUGH = 5
_SEQUENCES = 20
_PHONES_A_LABEL = 5
_MOST_LABELS = 50


def analyze_attribution(
    probe: Source,
    *,
    seeds: int = 1,
    clips: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> AnalysisResult:
    """Explain a transcript probe: a result of `probe`, its file, or a folder with one such result.

    The first `seeds` probes are averaged. `clips` takes a fixed sample of the test clips.
    """
    result = _transcript_probe(probe)
    summary, rows = result.saved.summary, rows_of(result)
    if not 1 <= seeds <= len(result.seeds):
        raise InputError(f"seeds must be from 1 to {len(result.seeds)}, which this probe has")
    if clips is not None and clips < 1:
        raise InputError(f"clips must be at least 1, not {clips}")
    answered = [row for row in rows if row.get("transcript") is not None]
    explained = _explain(result, _sample(answered, clips), seeds)
    completeness = _completeness(explained)
    phones, pairs, triples = (cues(explained, size) for size in (1, 2, 3))
    labels = _by_label(explained)
    places = errors_by_place(rows) if summary["target"] == "place" else None
    return publish(
        out_of(result, out),
        "attribution",
        summary["title"],
        # Not the clips explained, which grow when failed ones are retried.
        [result.saved.path.name, seeds, len(rows[:clips])],
        {
            "system": summary["system"],
            "probe": summary["title"],
            "probe_file": result.saved.path.name,
            "target": summary["target"],
            "credit": summary.get("credit", ""),
            "flags": summary.get("flags", {}),
            "failed": summary.get("failed", {}),
            "seeds": seeds,
            "clips": len(explained),
            "completeness": completeness,
            "phones": phones,
            "sequences": [x for x in pairs[:_SEQUENCES] + triples[:_SEQUENCES] if not x["rare"]],
            "by_label": labels,
            "examples": _examples(explained),
            "places": places,
        },
        {
            "": [*phones, *pairs, *triples],
            "labels": ({"label": x["label"], **cue} for x in labels for cue in x["phones"]),
            "clips": _phone_rows(explained),
            "places": map(_place_row, places or ()),
        },
        explained,
    )


def _transcript_probe(source: Source) -> ProbeResult:
    found = open_results(source)
    probes = [each for each in found if each.saved.summary["probe"] == "transcript"]
    if not probes:
        raise InputError(
            f"attribution needs a transcript probe, and this is {found[0].saved.summary['title']}. "
            "Run phoneval probe with --kind transcript."
        )
    if probes[1:]:
        listed = "".join(f"\n  {each.saved.path}" for each in probes)
        raise InputError(f"there are several transcript probes, so name one:{listed}")
    return probes[0]


def _sample(rows: Sequence[Record], clips: int | None) -> list[Record]:
    """By hash, so that a larger sample holds a smaller one."""
    order = sorted(rows, key=lambda row: hashlib.sha256(row["id"].encode()).digest())
    chosen = {row["id"] for row in order[:clips]}
    return [row for row in rows if row["id"] in chosen]


def _explain(result: ProbeResult, rows: Sequence[Record], seeds: int) -> list[Record]:
    found = []
    for seed, run in enumerate(result.saved.summary["runs"][:seeds], 1):
        saved = result.saved.path.parents[1] / run["file"]
        if not saved.exists():
            raise InputError(f"the trained probe {saved} is missing. Rerun phoneval probe.")
        trained = result.trained(seed=seed)
        from phoneval.analyses.gradients import attribute  # Now that torch is known to be there.

        examples = {each.id: each for each in trained.examples}
        found.append(attribute(trained, [examples[row["id"]] for row in rows], saved))
    return [_clip(row, by_seed) for row, *by_seed in zip(rows, *found, strict=True)]


def _clip(row: Record, by_seed: Sequence["Attribution"]) -> Record:
    characters = np.mean([each.characters for each in by_seed], axis=0)
    difference = float(np.mean([each.difference for each in by_seed]))
    spans = list(phone_spans(row["transcript"]))
    attributions = [float(characters[span].sum()) for span in spans]
    # Seed by seed, since the differences of two seeds may cancel.
    errors = (
        percent(abs(sum(each.characters) - each.difference), abs(each.difference)) or 0.0
        for each in by_seed
    )
    return {
        "id": row["id"],
        "truth": row["truth"],
        "prediction": row["predictions"][0],
        "phones": [row["transcript"][span] for span in spans],
        "weights": unit_length(attributions),
        "attributions": attributions,
        "difference": difference,
        "error": max(errors),
        "steps": max(each.steps for each in by_seed),
    }


def _completeness(explained: Sequence[Record]) -> Record:
    most_steps = max(clip["steps"] for clip in explained)
    if unconverged := sum(clip["error"] > TOLERANCE for clip in explained):
        warn(
            f"in {unconverged:,} clips the attributions miss the change in loss by over "
            f"{TOLERANCE:g}% after {most_steps:,} steps. Each clip's row gives its error."
        )
    return {
        "largest_error": max(clip["error"] for clip in explained),
        "unconverged": unconverged,
        "most_steps": most_steps,
    }


def _grouped(explained: Sequence[Record]) -> list[list[Record]]:
    groups: dict[str, list[Record]] = defaultdict(list)
    for clip in explained:
        groups[repr(clip["truth"])].append(clip)
    return list(groups.values())


def _by_label(explained: Sequence[Record]) -> list[Record]:
    largest = sorted(_grouped(explained), key=len, reverse=True)[:_MOST_LABELS]
    return [
        {"label": each[0]["truth"], "clips": len(each), "phones": _pointers(each)}
        for each in sorted(largest, key=lambda each: each[0]["truth"])
    ]


def _pointers(clips: Sequence[Record]) -> list[Record]:
    helpful = [cue for cue in cues(clips, 1) if cue["mean_weight"] > 0 and not cue["rare"]]
    return helpful[:_PHONES_A_LABEL]


def _examples(explained: Sequence[Record]) -> list[Record]:
    """The labels take turns, each with the clips that helped most among those not too short."""

    def merit(clip: Record) -> tuple[bool, int, float]:
        return clip["difference"] > 0, min(len(clip["phones"]), _LONG_ENOUGH), clip["difference"]

    distinct = {tuple(clip["phones"]): clip for clip in explained}.values()
    turns = zip_longest(*_grouped(sorted(distinct, key=merit, reverse=True)))
    return [clip for turn in turns for clip in turn if clip][:_EXAMPLES]


def _phone_rows(explained: Sequence[Record]) -> Iterator[Record]:
    for clip in explained:
        columns = zip(clip["phones"], clip["weights"], clip["attributions"], strict=True)
        for position, values in enumerate(columns, 1):
            row = {"id": clip["id"], "truth": clip["truth"], "position": position}
            yield row | dict(zip(("phone", "weight", "attribution"), values, strict=True))


def _place_row(place: Record) -> dict[str, Any]:
    row = dict(place)
    true, predicted = row.pop("place"), row.pop("predicted") or (None, None)
    names = ("latitude", "longitude", "predicted_latitude", "predicted_longitude")
    return dict(zip(names, [*true, *predicted], strict=True)) | row
