"""What a convention is worth: the same texts, scored under other choices."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from phoneval.phones.convention import OPTIONS, Convention
from phoneval.phones.prism import PrismReader
from phoneval.phones.reading import reader_for
from phoneval.phones.units import Reader
from phoneval.scoring.alignment import CorpusAlignment
from phoneval.scoring.audit import code_points, shown
from phoneval.scoring.counts import Counts
from phoneval.scoring.inputs import Paired


def both_ways(texts: Paired, aligned: CorpusAlignment) -> list[dict[str, Any]]:
    """The score with the other rule for stress digits and for silence, where they occur."""
    convention = aligned.index.reader.convention
    changes = {}
    if any(
        encoded.has_stress and convention.alphabet_of(side) not in ("ipa", "xsampa")
        for side, encoded in aligned.sides.items()
    ):
        changes["stress"] = "ignore" if convention.stress == "score" else "score"
    if any(encoded.has_silence for encoded in aligned.sides.values()):
        changes["silence"] = "count" if convention.silence == "drop" else "drop"
    return [
        _with_option(texts, convention, option, value)
        for option, value in changes.items()
        if option in convention.adjustable
    ]


def explain(texts: Paired, convention: Convention) -> list[dict[str, Any]]:
    """Rows with the change made, the counts, and how far the rates moved from their `baseline`."""
    base = _row("as scored", _align(texts, reader_for(convention)))
    rows = [
        _with_option(texts, convention, option, value)
        for option in convention.adjustable
        for value in OPTIONS[option]
        if value != getattr(convention, option)
    ]
    rows += [
        _row(f"--convention {other.name}", _align(texts, reader_for(other)))
        for other in _neighbours(convention)
    ]
    table = [_moved(row, base) for row in [base, *rows]]
    if convention.alphabet == "ipa":
        table += _prism_losses(texts, _renamed(convention, "prism"))
    return table


def _neighbours(convention: Convention) -> list[Convention]:
    if convention.alphabet == "ipa":
        return [_renamed(convention, "prism" if convention.name == "ipa" else "ipa")]
    names = ("timit61", "timit48", "timit39") if convention.alphabet == "timit" else ()
    return [replace(convention, name=name) for name in names if name != convention.name]


def _renamed(convention: Convention, name: str) -> Convention:
    return replace(convention, name=name, stress=None, tone=None, silence=None, units=None)


def _prism_losses(texts: Paired, prism: Convention) -> Iterator[dict[str, Any]]:
    aligned = _align(texts, PrismReader(prism))
    base = _row("prism", aligned)
    lost: Counter[str] = Counter()
    for side in aligned.sides.values():
        for note, count in side.sightings.counts.items():
            if note.action == "lost" and len(note.symbol) == 1:
                lost[note.symbol] += count
    for symbol, count in lost.most_common():
        change = f"prism, keeping {shown(symbol)} {code_points(symbol)}"
        row = _row(change, _align(texts, PrismReader(prism, keep=symbol)))
        yield _moved(row, base) | {"symbol": symbol, "occurrences": count}


def _with_option(texts: Paired, convention: Convention, option: str, value: str) -> dict[str, Any]:
    reader = reader_for(Convention.of(convention, **{option: value}))
    return _row(f"--{option} {value}", _align(texts, reader))


def _align(texts: Paired, reader: Reader) -> CorpusAlignment:
    return CorpusAlignment(texts.ids, texts.references, texts.hypotheses, reader)


def _row(change: str, aligned: CorpusAlignment) -> dict[str, Any]:
    counts = Counts(*aligned.count_matrix().sum(axis=0).tolist())
    if not aligned.index.reader.convention.has_features:
        counts = replace(counts, feature_cost=None)
    return {"change": change, **counts.to_dict()}


def _moved(row: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    shifts = {
        f"{metric}_change": None
        if None in (row[metric], base[metric])
        else row[metric] - base[metric]
        for metric in ("per", "pfer")
    }
    return {**row, "baseline": base["change"], **shifts}
