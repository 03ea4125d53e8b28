"""A score in the terminal."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from phoneval.cli.output import cell_text, print_line, print_table
from phoneval.errors import counted, some
from phoneval.scoring.audit import code_points
from phoneval.scoring.notebook import GAP

if TYPE_CHECKING:
    from phoneval.scoring.score import Score

Summary = Mapping[str, Any]
"""A score's JSON."""


def print_score(score: Score) -> None:
    print_summary(score.to_dict())


def print_summary(summary: Summary) -> None:
    _print_rates(summary)
    edits = (
        counted(summary[f"{edit}s"], edit) for edit in ("substitution", "deletion", "insertion")
    )
    print_line(
        f"{', '.join(edits)} in {counted(summary['reference_phones'], 'phone')} and "
        f"{counted(summary['utterances'], 'utterance')}"
    )
    for other in summary["alternatives"]:
        phones = counted(other["reference_phones"], "phone")
        print_line(f"With {other['change']}: {_rates(other)}, {phones}")
    if (runaways := summary["runaways"])["utterances"]:
        print_line(
            f"Runaway outputs: {runaways['utterances']:,}, with {runaways['share_of_errors']:.1f}% "
            f"of all errors ({some(runaways['ids'])})"
        )
    if summary["confusions"] and "pattern" not in summary:
        print_line(f"Top confusions: {', '.join(map(confusion_text, summary['confusions']))}")
    _print_audit(summary["audit"])
    print_line(f"Reference: {summary['provenance']['description']}")
    print_line(f"Signature: {summary['signature']}")
    for column, groups in summary["by"].items():
        if len(groups) > 1 or column != "language":
            _print_breakdown(summary, column, groups)
    if summary["timing"]:
        _print_timing(summary["timing"])
    if summary["detection"]:
        _print_detection(summary["detection"])


def phone_text(phone: str | None) -> str:
    if phone is None:
        return GAP
    readable = "".join(each if each.isprintable() else code_points(each) for each in phone)
    return "◌" * unicodedata.category(phone[0]).startswith("M") + readable


def confusion_text(entry: Summary) -> str:
    return f"{phone_text(entry['reference'])}→{phone_text(entry['hypothesis'])} ×{entry['count']:,}"


def interval_text(bounds: list[float] | None, sign: str = "") -> str:
    return "-" if bounds is None else f"{bounds[0]:{sign}.2f} to {bounds[1]:{sign}.2f}"


def _rates(counts: Summary) -> str:
    pfer = "" if counts["pfer"] is None else f", PFER {counts['pfer']:.2f}"
    return f"PER {cell_text(counts['per'])}{pfer}"


def _print_rates(summary: Summary) -> None:
    interval = summary["interval"]
    names = {"per": "PER", "pfer": "PFER", "weighted_per": "Weighted PER", "wer": "WER"}
    shown = {key: name for key, name in names.items() if summary[key] is not None}
    for key, name in shown.items():
        bounds = interval.get(key)
        note = f"  (95% interval {interval_text(bounds)}, by {interval['unit']})" if bounds else ""
        print_line(f"{name:<{max(map(len, shown.values()))}} {summary[key]:6.2f}{note}")


def _print_audit(audit: list[Summary]) -> None:
    """What was lost or needs a look comes as warnings; this is the rest."""
    rules: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in audit:
        if entry["symbol"].strip() not in ("", "|"):
            rules[entry["action"]][entry["rule"]] += entry["count"]
    for action in ("repaired", "set aside"):
        if counts := rules[action].most_common():
            listed = "; ".join(f"{rule} ×{count:,}" for rule, count in counts)
            print_line(f"{action.capitalize()}: {listed}")


def _print_breakdown(summary: Summary, column: str, groups: Mapping[str, Summary]) -> None:
    keys = ("utterances", "reference_phones", "per", "pfer")
    rows = [[name, *map(counts.get, keys)] for name, counts in groups.items()]
    rows.append(["pooled", *map(summary.get, keys)])
    rows.append([f"mean over {column}", "", "", *summary["mean_over"][column].values()])
    print_line()
    print_table([column, "utterances", "phones", "PER", "PFER"], rows)


def _print_timing(timing: Summary) -> None:
    print_table(
        ["", "", "out of"],
        [
            ["Frame accuracy, %", timing["frame_accuracy"], timing["frames"]],
            ["Mean boundary error, ms", timing["boundary_error_ms"], timing["boundaries"]],
            ["Boundaries within 20 ms, %", timing["boundaries_within_20_ms"], timing["boundaries"]],
        ],
        title="Timing (not phone error rates)",
    )


def _print_detection(detection: Summary) -> None:
    rows = (
        [key.replace("_", " ").capitalize() + ", %" * (not isinstance(value, int)), value]
        for key, value in detection.items()
        if not isinstance(value, str)
    )
    print_table(["", ""], rows, title="Mispronunciation detection")
    rule = "left out" if detection["insertion_rule"] == "ignore" else "counted as false rejects"
    print_line(f"System insertions are {rule} (--inserted {detection['insertion_rule']}).")
