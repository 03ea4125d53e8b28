"""Remove phones from the audio, and see whether a system writes them all the same."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from phoneval.analyses.hearing import AnySystem, Data, Panel
from phoneval.analyses.masks import FILLS, Maskable, plan_masks
from phoneval.analyses.proportions import share_interval, shares
from phoneval.analyses.restoration import Gaps, Phone
from phoneval.analyses.result import AnalysisResult, Record, bounds, publish
from phoneval.errors import InputError, some, unknown_name, warn
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.phones.reading import label_phones, split_phones
from phoneval.records import Corpus
from phoneval.running.execution import Execution
from phoneval.running.run import open_corpus, score_predictions
from phoneval.scoring.counts import percent
from phoneval.scoring.intervals import Resampler
from phoneval.scoring.score import Score

RATES = tuple(tenths / 10 for tenths in range(10))
_COLUMNS = (
    *("system", "rate", "per", "pfer", "utterances", "reference_phones", "substitutions"),
    *("deletions", "insertions", "insertion_rate", "removed_phones", "restored_phones"),
    *("restoration_rate", "chance_rate", "audible_rate"),
)


def analyze_masking(
    system: AnySystem | Sequence[AnySystem],
    data: Data,
    *,
    rates: Iterable[float] = RATES,
    fill: str = "silence",
    seed: int = 0,
    convention: str | Convention = "ipa",
    out: str | os.PathLike[str] = "runs",
    settings: Mapping[str, Any] | None = None,
    execution: Execution | None = None,
    **corpus_options: Any,
) -> AnalysisResult:
    """Score each system with a share of the phones replaced by `silence` or `noise`.

    The removed phones leave the reference too, so writing them is an insertion.
    """
    rates = _checked(rates)
    if fill not in FILLS:
        raise unknown_name("fill", fill, FILLS)
    panel = Panel.of(system, settings)
    corpus = open_corpus(data, None, corpus_options)
    convention = Convention.of(convention).with_alphabets(corpus.alphabet, None)
    plans = plan_masks(corpus, convention, fill, seed)
    check_alphabet([each.utterance.reference or "" for each in plans], convention, "reference")
    _warn_of_other_phones(plans, convention)

    # A reference is blank here when all its phones are masked, and that must be scored.
    scored_whole = replace(corpus, blank_references="score")
    masked = {
        rate: replace(scored_whole, utterances=[each.at(rate) for each in plans]) for rate in rates
    }
    # All rates in one request, so that a model loads once and a shard does its share of each.
    clips = [
        replace(utterance, id=_clip_name(utterance.id, rate))
        for rate in rates
        for utterance in masked[rate].utterances
    ]
    predictions = panel.hear(clips, Path(out), execution)

    timed = _timed_phones(plans, replace(convention, silence="drop"))
    gaps = {
        rate: Gaps([[Phone(label, draw < rate) for label, draw in each] for each in timed])
        for rate in rates
    }
    points = []
    for name, recogniser in panel.systems.items():
        unmasked = None
        for rate in rates:
            heard = _at_rate(predictions[name], masked[rate], rate)
            scored = score_predictions(masked[rate], recogniser, heard, convention)
            written = _written_phones(scored)
            unmasked = written if rate == 0 else unmasked
            restoration = _restoration(gaps[rate], scored, written, unmasked)
            insertions = {"insertion_rate": percent(scored.insertions, scored.reference_phones)}
            points.append(
                {"system": name, "rate": rate, **scored.to_dict(), **insertions, **restoration}
            )

    title, identity = panel.on(corpus)
    summary = {"systems": list(panel.systems), "fill": fill, "seed": seed, "rates": points}
    return publish(
        Path(out),
        "masking",
        title,
        [*identity, rates, fill, seed, points[0]["signature"]],
        summary | panel.facts(corpus, predictions),
        {"": map(_table_row, points)},
    )


def _checked(rates: Iterable[float]) -> list[float]:
    given = list(rates)
    if not given:
        raise InputError("give at least one rate")
    if wrong := [rate for rate in given if isinstance(rate, str) or not 0 <= rate <= 1]:
        raise InputError(f"a rate is a share from 0 to 1, such as 0.3, and not {wrong[0]!r}")
    return sorted({abs(float(rate)) for rate in given})


def _clip_name(id_: str, rate: float) -> str:
    return f"{id_} at rate {rate}"


def _at_rate(predictions: Mapping[str, Any], corpus: Corpus, rate: float) -> dict[str, Any]:
    return {each.id: predictions[_clip_name(each.id, rate)] for each in corpus.utterances}


def _warn_of_other_phones(plans: Sequence[Maskable], convention: Convention) -> None:
    differing = [
        plan.utterance.id
        for plan in plans
        if split_phones(plan.utterance.reference or "", convention)
        != split_phones(plan.audible(0), convention)
    ]
    if differing:
        warn(
            f"in {len(differing):,} of {len(plans):,} utterances the timed phones differ from the "
            f"reference, and replace it once any is masked: {some(differing)}"
        )


def _timed_phones(
    plans: Sequence[Maskable], convention: Convention
) -> list[list[tuple[str, float]]]:
    """Each utterance's phones, with the draw of the stretch that holds each."""
    read = cache(partial(label_phones, convention=convention))
    timed = []
    for plan in plans:
        apart = [(phone, each.draw) for each in plan.stretches for phone in read(each.label)]
        # A stress mark or a tone may stand in another interval than its vowel.
        together = split_phones(plan.audible(0), convention)
        if len(together) == len(apart):
            apart = [(phone, draw) for phone, (_, draw) in zip(together, apart, strict=True)]
        timed.append(apart)
    return timed


def _written_phones(scored: Score) -> list[list[str]]:
    """Without silence, which a system that hears a gap is right to write."""
    convention = replace(scored.convention, silence="drop")
    return [split_phones(text, convention, "hypothesis") for text in scored.hypotheses]


def _restoration(
    gaps: Gaps, scored: Score, written: list[list[str]], unmasked: list[list[str]] | None
) -> dict[str, Any]:
    counts = np.column_stack([gaps.restored(written), gaps.removed])
    restored, removed = counts.sum(axis=0).tolist()
    resampled = shares(*Resampler(scored.columns.units()).sums(counts).T)
    return {
        "removed_phones": removed,
        "restored_phones": restored,
        "restoration_rate": percent(restored, removed),
        "restoration_interval": share_interval(resampled, restored, removed),
        "chance_rate": percent(gaps.restored_by_chance(written), removed) if removed else None,
        "audible_rate": unmasked and percent(int(gaps.restored(unmasked).sum()), removed),
    }


def _table_row(point: Record) -> Record:
    return {
        **{column: point[column] for column in _COLUMNS},
        **bounds("per", point["interval"]["per"]),
        **bounds("pfer", point["interval"]["pfer"]),
        **bounds("restoration_rate", point["restoration_interval"]),
        "signature": point["signature"],
    }
