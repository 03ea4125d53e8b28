"""What a system would score without listening: a constant, the right length, or shuffled output."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phoneval.columns import Units
from phoneval.errors import counted
from phoneval.scoring import kernel
from phoneval.scoring.costs import feature_costs
from phoneval.scoring.counts import Counts
from phoneval.scoring.intervals import FEWEST_UNITS, Bootstrap, Resampler
from phoneval.scoring.kernel import Ids, Offsets
from phoneval.scoring.tally import METRICS, paired_differences, tested
from phoneval.verdicts import Answer, Verdict, is_above, with_interval

if TYPE_CHECKING:
    from phoneval.scoring.alignment import CorpusAlignment
    from phoneval.scoring.score import Score
    from phoneval.scoring.summary import Controls, Rates, ScoreSummary, ShuffledControl

_T_AND_SCHWA = {"ipa": ("t", "ə"), "arpabet": ("T", "AH0"), "timit": ("t", "ax")}
_SHUFFLE_SEED = 0
_NEGLIGIBLE_POINTS = 10.0
"""A system whose whole margin over shuffling lies below this is said not to listen."""
_CELLS_AT_ONCE = 200_000

Sequences = tuple[Ids, Offsets]


class _Costs(NamedTuple):
    """Of edits between any phone and the two phones that a control writes."""

    substitutions: Ids
    """A row for each of the two."""
    deletions: Ids
    insertions: Ids


def score_controls(score: Score, bootstrap: Bootstrap | None = None) -> Controls | None:
    """The three controls. None if the references hold no phones."""
    if not score.reference_phones:
        return None
    aligned = score.aligned
    pair = _two_phones(aligned)
    length = _best_length(aligned, pair)
    constant = _alternating(pair, np.full(score.utterances, length))
    right_length = _alternating(pair, aligned.reference.lengths)
    return {
        "constant": {
            **_rates(score, _counts(aligned, constant, constant)),
            "phones": [aligned.index.labels[phone] for phone in pair],
            "length": length,
        },
        "right_length": _rates(score, _counts(aligned, right_length, right_length)),
        "shuffled": _shuffled(score, bootstrap or Bootstrap()),
    }


def score_verdicts(system: str, summary: ScoreSummary) -> list[Verdict]:
    """Whether a system is accurate, and whether it listens."""
    answer, text = _accuracy(system, summary)
    units, unit = summary["interval"]["units"], summary["interval"]["unit"]
    if answer != "cannot tell" and units < FEWEST_UNITS:
        text += f" With only {counted(units, unit)}, this may not hold for others."
    accurate = Verdict("accurate", system, answer, text)
    if controls := summary.get("controls"):
        return [accurate, listening_verdict(system, controls)]
    text = f"Cannot tell if {system} listens: the score has no controls."
    return [accurate, Verdict("listens", system, "cannot tell", text)]


def _accuracy(system: str, summary: ScoreSummary) -> tuple[Answer, str]:
    """Accurate means fewer than half of the errors of the best control. To beat it is too easy."""
    unsure = f"Cannot tell if {system} is accurate"
    per, interval, controls = summary["per"], summary["interval"]["per"], summary.get("controls")
    if per is None:
        return "cannot tell", f"{unsure}: the references hold no phones."
    figure = f"its PER is {with_interval(per, interval, '')}"
    if seen := summary.get("training_clips"):
        return "cannot tell", f"{unsure}: {figure}, but it was trained on {seen:,} of these clips."
    if interval is None or summary["utterances"] < FEWEST_UNITS:
        return "cannot tell", f"{unsure}: {figure}, but there is too little data."
    if not controls:  # An older result. No string of the right length has a PER above 100.
        if is_above(interval, 50) == "yes":
            return "no", f"{system} is not accurate: {figure}, more than half of any control's."
        return "cannot tell", f"{unsure}: {figure}, but there is no control. Score it again."
    # Shuffled outputs are left out: they depend on the system, and all share one limit.
    control = min(controls["constant"]["per"] or 0, controls["right_length"]["per"] or 0)
    whole = f"the {control:.1f} that a control gets without listening."
    against = f"half of {whole}"
    match is_above(interval, control / 2):
        case "yes":
            gap = f"no better than {whole}" if per >= control else f"more than {against}"
            return "no", f"{system} is not accurate: {figure}, {gap}"
        case "no":
            return "yes", f"{system} is accurate: {figure}, less than {against}"
    return "cannot tell", f"{unsure}: {figure}, about {against}"


def listening_verdict(system: str, controls: Controls) -> Verdict:
    """Whether a system listens. Only `shuffled` decides that, and by PER."""
    shuffled = controls["shuffled"]
    margin = shuffled["margin"]["per"]
    if "reason" in shuffled or margin is None or margin["interval"] is None:
        reason = shuffled.get("reason", "there is no interval")
        return Verdict(
            "listens", system, "cannot tell", f"Cannot tell if {system} listens: {reason}."
        )
    points = with_interval(margin["difference"], margin["interval"], " points")
    change = "rises by" if margin["difference"] > 0 else "changes by"
    evidence = f"when its outputs are shuffled among the clips, its PER {change} {points}"
    answer: Answer
    if shuffled["beaten"]:
        answer, text = "yes", f"{system} listens: {evidence}."
        own = (shuffled["per"] or 0) - margin["difference"]
        if round(own - (controls["right_length"]["per"] or 0), 9) >= 0:
            text += " But a meaningless string of the right length does at least as well."
    elif margin["interval"][1] < _NEGLIGIBLE_POINTS:
        answer = "no"
        text = f"{system} does not listen: it is no better than the shuffled control. "
        text += f"W{evidence[1:]}."
    else:
        answer = "cannot tell"
        text = f"Cannot tell if {system} listens: it does not clearly beat the shuffled control. "
        text += f"W{evidence[1:]}."
    return Verdict("listens", system, answer, text)


def _two_phones(aligned: CorpusAlignment) -> list[int]:
    index, alphabet = aligned.index, aligned.convention.alphabet
    if alphabet is None:
        counts = aligned.phone_counts["reference"]
        return (sorted(counts, key=lambda phone: -counts[phone]) * 2)[:2]
    units = (index.reader.read(f"{label} ").units[0] for label in _T_AND_SCHWA[alphabet])
    return list(map(index.number, units))


def _alternating(pair: list[int], lengths: NDArray[np.int64]) -> Sequences:
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    return np.array(pair, np.int32)[places & 1], offsets


def _reordered(sequences: Sequences, order: NDArray[np.int64]) -> Sequences:
    phones, offsets = sequences
    lengths = np.diff(offsets)[order]
    moved = np.concatenate([[0], np.cumsum(lengths)])
    return phones[np.arange(moved[-1]) + np.repeat(offsets[order] - moved[:-1], lengths)], moved


def _counts(aligned: CorpusAlignment, for_per: Sequences, for_pfer: Sequences) -> NDArray[np.int64]:
    """The counts of other hypotheses. They are not aligned, so every error is in one column."""
    index, reference = aligned.index, aligned.reference
    model = index.features()[1] if aligned.convention.has_features else None

    def measure(said: tuple[array[int], array[int]], written: Sequences) -> list[array[int]]:
        packed = array("i", written[0].tobytes()), array("q", written[1].astype(np.int64).tobytes())
        return list(kernel.active.measure(*said, *packed, len(index.labels), model)[:2])

    errors, costs = measure(reference.for_per, for_per)
    if reference.for_pfer is not reference.for_per or for_pfer is not for_per:
        costs = measure(reference.for_pfer, for_pfer)[1]
    return _matrix(reference.lengths, np.asarray(errors), np.asarray(costs))


def _matrix(
    lengths: NDArray[np.int64], errors: NDArray[np.int64], costs: NDArray[np.int64]
) -> NDArray[np.int64]:
    none = np.zeros_like(lengths)
    return np.column_stack([none + 1, lengths, errors, none, none, costs])


def _rates(score: Score, counts: NDArray[np.int64]) -> Rates:
    totals = Counts(*counts.sum(axis=0).tolist())
    return {"per": totals.per, "pfer": totals.pfer if score.has_features else None}


def _shuffled(score: Score, bootstrap: Bootstrap) -> ShuffledControl:
    aligned, size = score.aligned, score.utterances
    # One cycle through all clips, so that none keeps its own output.
    cycle = np.random.RandomState(_SHUFFLE_SEED).permutation(size)
    order = np.roll(cycle, 1)[np.argsort(cycle)]
    hypothesis = aligned.hypothesis
    for_per = for_pfer = _reordered(hypothesis.sequences, order)
    if hypothesis.for_pfer is not hypothesis.for_per:
        for_pfer = _reordered(kernel.as_numpy(*hypothesis.for_pfer), order)
    counts = _counts(aligned, for_per, for_pfer)

    resampler = bootstrap.resampler(score.columns)
    # The question is about these clips, so a corpus of a few speakers can answer it too.
    if resampler.too_few and bootstrap.resample_by is None:
        resampler = Resampler(Units.each(size), bootstrap.resamples, bootstrap.seed)
    own = _matrix(aligned.reference.lengths, aligned.edit_distances, aligned.feature_distances)
    # Left where shuffling put them, these errors would cancel in the margin but not in a sample.
    anywhere = _errors_in_any_clip(aligned)
    margins = paired_differences(own, counts + anywhere - anywhere[order], resampler, score.metrics)
    interval = margins["per"].interval
    rates = _rates(score, counts)
    found: ShuffledControl = {
        "per": rates["per"],
        "pfer": rates["pfer"],
        "margin": {metric: tested(margins.get(metric)) for metric in METRICS},
        "unit": resampler.units.name,
        "beaten": interval is not None and interval[0] > 0,
    }
    if resampler.too_few:
        found["beaten"], found["reason"] = None, f"there are too few {found['unit']}s to test it"
    elif len(set(score.references)) == 1:
        found["beaten"], found["reason"] = None, "every clip has the same reference"
    return found


def _errors_in_any_clip(aligned: CorpusAlignment) -> NDArray[np.int64]:
    """Counts for the part of each output, such as a loop, that is longer than every reference."""
    excess = np.maximum(0, aligned.hypothesis.lengths - aligned.reference.lengths.max())
    costs = aligned.feature_distances * excess // np.maximum(1, aligned.edit_distances)
    return _matrix(np.zeros_like(excess), excess, costs)


def _best_length(aligned: CorpusAlignment, pair: list[int]) -> int:
    """The length with the lowest PFER, or with the lowest PER if there are no features."""
    phones, offsets = kernel.as_numpy(*aligned.reference.for_pfer)
    lengths, costs = np.diff(offsets), _costs(aligned, pair)
    # A constant cannot be best if its insertions alone cost more than one of the median length.
    usual = _alternating(pair, np.full(len(lengths), int(np.median(lengths))))
    bound = _counts(aligned, usual, usual)[:, 5 if aligned.convention.has_features else 2].sum()
    longest = int(len(phones) + bound / costs.insertions.min()) // len(lengths) + 1

    order = np.argsort(-lengths, kind="stable")
    batches = np.array_split(order, min(len(order), 1 + len(order) * longest // _CELLS_AT_ONCE))
    totals = sum(_costs_by_length(phones, offsets[e], lengths[e], costs, longest) for e in batches)
    return 1 + int(np.argmin(np.asarray(totals)[1:]))


def _costs(aligned: CorpusAlignment, pair: list[int]) -> _Costs:
    differs = np.arange(len(aligned.index.labels)) != np.array(pair)[:, None]
    if not aligned.convention.has_features:
        ones = np.ones(differs.shape[1], np.int32)
        return _Costs(differs.astype(np.int32), ones, ones[pair])
    costs = feature_costs(aligned.index.sounds[: differs.shape[1]])
    classes = costs.classes[: differs.shape[1]]
    substitutions = costs.substitutions[classes][:, classes[pair]].T * differs
    return _Costs(substitutions, costs.deletions[classes], costs.insertions[classes[pair]])


def _costs_by_length(
    phones: Ids, starts: Offsets, lengths: NDArray[np.int64], costs: _Costs, longest: int
) -> NDArray[np.int64]:
    """The total cost of each constant up to `longest`, for references in order of falling length.

    The last row of an edit distance's table holds the distance to every prefix of the hypothesis,
    so one table for each reference gives all the lengths. Cells leave out the cost of inserting
    their whole prefix, which turns a run of insertions into a running minimum.
    """
    swaps = costs.substitutions - costs.insertions[:, None]
    rows = np.zeros((longest + 1, len(starts)), np.int32)
    still_going = np.searchsorted(-lengths, -np.arange(lengths[0]))
    for place, count in enumerate(still_going.tolist()):
        said, row = phones[starts[:count] + place], rows[:, :count]
        best = row + costs.deletions[said]
        np.minimum(best[1::2], row[:-1:2] + swaps[0, said], out=best[1::2])
        np.minimum(best[2::2], row[1:-1:2] + swaps[1, said], out=best[2::2])
        np.minimum.accumulate(best, axis=0, out=row)
    inserted = np.cumsum([0, *costs.insertions[np.arange(longest) & 1]])
    return np.asarray(rows.sum(axis=1, dtype=np.int64) + len(starts) * inserted)
