"""`analyze_agreement`: matches and Cohen's kappa for each pair of transcribers."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phoneval.analyses.agreement.summary import (
    Agreement,
    AgreementSummary,
    Disagreement,
    PairAgreement,
)
from phoneval.analyses.proportions import ratio, share_interval
from phoneval.analyses.result import AnalysisResult, save_analysis
from phoneval.analyses.view import ClipTranscripts
from phoneval.columns import Columns
from phoneval.errors import InputError, counted, first_few, warn
from phoneval.formats.scoring.files import File, FileOptions
from phoneval.formats.scoring.sources import gather_columns, read_peers
from phoneval.formats.scoring.timed_text import marked_texts
from phoneval.phones.convention import Convention
from phoneval.phones.features import is_vowel
from phoneval.phones.tags import UNTRANSCRIBED
from phoneval.scoring.alignment import Pair, align_labels, paired
from phoneval.scoring.intervals import Floats, Resampler
from phoneval.scoring.score import score

_DISAGREEMENTS = 20
_EXAMPLES = 5


class _Transcriber(NamedTuple):
    name: str
    texts: Mapping[str, str]
    alphabet: str | None


def analyze_agreement(
    *files: File,
    convention: str | Convention = "ipa",
    metadata: File | Sequence[File] = (),
    blank_references: str | None = None,
    out: str | os.PathLike[str] = "runs",
    **layout: Any,
) -> AnalysisResult:
    """How far two or more transcribers or systems agree.

    Give a file or folder for each, or one file and a list as `hyp_column` or `hyp_tier`. `layout`
    holds the options of `score_files` that say where the transcripts are.
    """
    convention = Convention.of(convention)
    paths, options = list(map(Path, files)), FileOptions(metadata=metadata, **layout)
    read = read_peers(paths, options)
    transcribers = [
        _Transcriber(
            name,
            marked_texts(each, convention),
            convention.declared_alphabet("hypothesis" if number else "reference") or each.alphabet,
        )
        for number, (name, each) in enumerate(read.items())
    ]
    known = {
        name: gather_columns(each, options.metadata_files, options.id_column)
        for name, each in read.items()
    }
    pairs = []
    for a, b in combinations(transcribers, 2):
        ids = _shared_ids(a, b, blank_references)
        rows = zip(*(_rows(known[name], ids) for name in sorted([a.name, b.name])), strict=True)
        columns = Columns.of_rows(ids, (one | other for one, other in rows))
        pairs.append(_compare(a, b, columns, convention))
    summary = AgreementSummary(
        corpus=", ".join(dict.fromkeys(path.absolute().name for path in paths)),
        data={"files": [str(path.resolve()) for path in paths]},
        signature=convention.signature,
        transcribers=list(read),
        pairs=pairs,
    )
    examples = dict.fromkeys(i for p in pairs for each in p.disagreements for i in each.examples)
    transcripts = (
        ClipTranscripts(id_, {x.name: x.texts[id_] for x in transcribers if id_ in x.texts})
        for id_ in examples
    )
    identity = [summary.data, repr(options), convention.signature_parts.key, blank_references]
    return save_analysis(Path(out), "agreement", ", ".join(read), identity, summary, transcripts)


def _rows(columns: Columns, ids: Sequence[str]) -> Iterable[dict[str, Any]]:
    rows = map(columns.for_ids(ids).row, range(len(ids)))
    return ({name: value for name, value in row.items() if value} for row in rows)


def _shared_ids(a: _Transcriber, b: _Transcriber, blank_rule: str | None) -> list[str]:
    """What both transcribed. Sorted, so that the bootstrap does not depend on who comes first."""
    both, names = sorted(a.texts.keys() & b.texts.keys()), f"{a.name} and {b.name}"
    if not both:
        raise InputError(
            f"{names} share no ids. The first has {first_few(a.texts, 3)}; "
            f"the second has {first_few(b.texts, 3)}."
        )
    if alone := sorted(a.texts.keys() ^ b.texts.keys()):
        warn(f"left out, as only one of {names} has them: {_listed(alone)}")
    if unclear := [id_ for id_ in both if UNTRANSCRIBED.search(f"{a.texts[id_]} {b.texts[id_]}")]:
        warn(f"left out for {names}, because of xxx or yyy: {_listed(unclear)}")
    blank = [id_ for id_ in both if bool(a.texts[id_].strip()) != bool(b.texts[id_].strip())]
    if blank and blank_rule is None:
        warn(
            f"one of {names} is blank for {_listed(blank)}, so each phone of the other is a "
            "disagreement. If they were not transcribed twice, give --blank-references skip."
        )
    left_out = {*unclear, *(blank if blank_rule == "skip" else ())}
    if len(left_out) == len(both):
        raise InputError(f"no utterance is transcribed by both {names}")
    return [id_ for id_ in both if id_ not in left_out]


def _listed(ids: Sequence[str]) -> str:
    return f"{counted(len(ids), 'utterance')} ({first_few(ids)})"


def _compare(
    a: _Transcriber, b: _Transcriber, columns: Columns, rules: Convention
) -> PairAgreement:
    rules = replace(rules, ref_alphabet=a.alphabet, hyp_alphabet=b.alphabet)
    # Scoring checks each side's alphabet and symbols, and cuts it into phones.
    first, second = ({id_: each.texts[id_] for id_ in columns.ids} for each in (a, b))
    scored = score(first, second, rules, columns=columns, blank_references="score")
    if scored.failed:
        raise InputError("{}, utterance {}: {}".format(b.name, *next(iter(scored.failed.items()))))
    by_id = [scored.alignment(id_) for id_ in columns.ids]
    left = [[phone for phone, _ in each if phone] for each in by_id]
    right = [[phone for _, phone in each if phone] for each in by_id]
    alignments = [_align(one, other, rules) for one, other in zip(left, right, strict=True)]

    resampler = Resampler(columns.units())
    classes = {}
    if rules.has_features:
        sounds = scored.aligned.sounds
        vowels = {label for label, sound in sounds.items() if is_vowel(sound)}
        consonants = {label for label, sound in sounds.items() if sound} - vowels
        for name, phones in (("consonants", consonants), ("vowels", vowels)):
            chosen = [[x for x in each if not phones.isdisjoint(x)] for each in alignments]
            classes[name] = _agreement(chosen, resampler)

    shuffled = _shuffled_counts(left, right, rules)
    counts = np.column_stack([list(map(_matches_of_all, alignments)), shuffled])
    chance = resampler.estimate(counts, ratio(2, 3))
    gain = resampler.estimate(counts, lambda sums: ratio(0, 1)(sums) - ratio(2, 3)(sums))
    return PairAgreement(
        a=a.name,
        b=b.name,
        **vars(_agreement(alignments, resampler)),
        consonants=classes.get("consonants"),
        vowels=classes.get("vowels"),
        utterances=len(alignments),
        shuffled=chance.value if len(alignments) > 1 else None,
        gain_interval=None if resampler.too_few else gain.interval,
        unit=resampler.units.name,
        no_interval=resampler.too_few,
        disagreements=_disagreements(columns.ids, alignments),
    )


def _align(one: Sequence[str], other: Sequence[str], convention: Convention) -> list[Pair]:
    """A tie between alignments is broken from one side, so that side must not be the user's."""
    if list(other) < list(one):
        return [(left, right) for right, left in _align(other, one, convention)]
    return list(paired(align_labels(one, other, convention), one, other))


def _matches_of_all(alignment: Sequence[Pair]) -> tuple[int, int]:
    return sum(left == right for left, right in alignment), len(alignment)


def _shuffled_counts(
    left: Sequence[Sequence[str]], right: Sequence[Sequence[str]], convention: Convention
) -> NDArray[np.int64]:
    """Matches and positions with each side's transcript of another utterance.

    An alignment looks for matches, so unrelated transcripts agree more than kappa expects.
    """
    order = np.random.RandomState(0).permutation(len(left))
    counts = np.zeros((len(left), 2), np.int64)
    for own, other in zip(order, np.roll(order, 1), strict=True):
        counts[own] += _matches_of_all(_align(left[own], right[other], convention))
        counts[own] += _matches_of_all(_align(left[other], right[own], convention))
    return counts


def _agreement(alignments: Sequence[Sequence[Pair]], resampler: Resampler) -> Agreement:
    """A gap is a category of its own. Only categories that both sides use can agree by chance."""
    used = [{pair[side] or "" for each in alignments for pair in each} for side in (0, 1)]
    shared = {label: number for number, label in enumerate(sorted(used[0] & used[1]))}
    counts = np.zeros((len(alignments), 2 + 2 * len(shared)), np.int32)
    for row, alignment in zip(counts, alignments, strict=True):
        row[:2] = _matches_of_all(alignment)
        for pair in alignment:
            for side, label in enumerate(pair):
                if (number := shared.get(label or "")) is not None:
                    row[2 + 2 * number + side] += 1
    matches, positions = counts[:, :2].sum(axis=0).tolist()
    share, kappa = resampler.estimates(counts, [ratio(0, 1), _kappa])
    return Agreement(
        agreement=share.value,
        agreement_interval=None if resampler.too_few else share_interval(share, matches, positions),
        kappa=kappa.value,
        kappa_interval=None if resampler.too_few else _within_range(kappa.interval),
        matches=matches,
        positions=positions,
    )


def _kappa(sums: Floats) -> Floats:
    observed = sums[:, 0] / sums[:, 1]
    expected = (sums[:, 2::2] * sums[:, 3::2]).sum(axis=1) / sums[:, 1] ** 2
    kappa: Floats = (observed - expected) / (1 - expected)
    return kappa


def _within_range(interval: list[float] | None) -> list[float] | None:
    """With few units an interval is widened, which can take it past 1."""
    return interval and [max(interval[0], -1.0), min(interval[1], 1.0)]


def _disagreements(ids: Sequence[str], alignments: Sequence[Sequence[Pair]]) -> list[Disagreement]:
    where = defaultdict(list)
    for id_, alignment in zip(ids, alignments, strict=True):
        for left, right in alignment:
            if left != right:
                where[left, right].append(id_)
    return [
        Disagreement(*pair, count, list(dict.fromkeys(where[pair]))[:_EXAMPLES])
        for pair, count in Counter({x: len(where[x]) for x in where}).most_common(_DISAGREEMENTS)
    ]
