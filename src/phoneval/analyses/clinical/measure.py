"""`analyze_clinical`: the counts of a speech sample, pooled and by speaker and session."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from phoneval.analyses.clinical.processes import Rule, cases, read_processes
from phoneval.analyses.clinical.summary import (
    ClinicalSummary,
    ExampleWord,
    PhoneCounts,
    Process,
    ProducedPhone,
    Sample,
    Share,
    TargetPhone,
)
from phoneval.analyses.clinical.words import COMPOUNDS, Word, WordPhone, aligned_words, positions
from phoneval.analyses.proportions import ratio, share_interval
from phoneval.analyses.result import AnalysisResult, save_analysis
from phoneval.analyses.view import ClipTranscripts
from phoneval.columns import Columns, Grouping
from phoneval.errors import InputError, counted, first_few, warn
from phoneval.formats.scoring.files import File, score_files
from phoneval.phones.convention import Convention
from phoneval.phones.features import feature_vector, letters_of
from phoneval.phones.ipa_chart import chart_order
from phoneval.phones.reading import split_phones
from phoneval.phones.tags import UNTRANSCRIBED
from phoneval.scoring.counts import percent
from phoneval.scoring.intervals import Resampler
from phoneval.scoring.score import Score

_EXAMPLES = 5


@dataclass(frozen=True)
class _Utterance:
    words: list[Word]
    cases: dict[str, list[tuple[Word, bool]]]
    """For each process, its opportunities and whether it occurs at each."""


def analyze_clinical(
    targets: File,
    productions: File | None = None,
    *,
    rules: File | None = None,
    compounds: str | Sequence[str] | None = None,
    by: str | Sequence[str] = (),
    convention: str | Convention = "ipa",
    out: str | os.PathLike[str] = "runs",
    **options: Any,
) -> AnalysisResult:
    """Percent consonants and vowels correct, whole-word match and phonological processes.

    The files and `options` are those of `score_files`. `rules` is a table of more processes.
    `compounds` replaces the list of affricates and diphthongs that count as one phone.
    """
    convention = Convention.of(convention)
    if convention.follows_published_scorer:
        raise InputError(
            f"the {convention.name} convention knows no words or classes of phones. "
            "Use --convention ipa or arpabet."
        )
    processes = read_processes(Path(rules) if rules else None)
    joined = COMPOUNDS if compounds is None else _parse_compounds(compounds)
    score = score_files(targets, productions, Convention.of(convention, silence="drop"), **options)
    kept, left_out = _transcribed(score)
    all_words = list(aligned_words(score.aligned, score.ids, joined))
    utterances = [_with_cases(all_words[position], processes) for position in kept]
    _warn_of_slips([each.words for each in utterances])
    columns = score.columns.select(kept)
    groupings = _groupings(columns, [by] if isinstance(by, str) else by)

    source = score.source
    assert source is not None
    summary = ClinicalSummary(
        **vars(_sample(utterances, Resampler(columns.units()))),
        corpus=source.corpus,
        data={"files": [str(Path(each).resolve()) for each in (targets, productions) if each]},
        signature=score.signature,
        compounds=list(joined),
        rules=Path(rules).name if rules else None,
        left_out=len(left_out),
        left_out_ids=left_out,
        unmarked_targets=sum(sum(bool(w.slots) for w in each.words) == 1 for each in utterances),
        by={each.name: _by_group(each, columns, utterances) for each in groupings},
    )
    asked = [each.name for each in groupings], joined, rules and str(Path(rules).resolve())
    identity = [source.identity, *asked]
    title = " in ".join(dict.fromkeys([source.system, source.corpus]))
    return save_analysis(Path(out), "clinical", title, identity, summary, _rows(summary, score))


def _parse_compounds(given: str | Sequence[str]) -> tuple[str, ...]:
    written = re.findall(r"[^\s,]+", given) if isinstance(given, str) else given
    compounds = tuple(letters_of("".join(split_phones(each))) for each in written)
    for text, letters in zip(written, compounds, strict=True):
        if len(letters) != 2 or feature_vector(letters) is None:
            raise InputError(f"a compound is two IPA letters, such as ts or aɪ, not {text!r}")
    return compounds


def _transcribed(score: Score) -> tuple[list[int], list[str]]:
    """The positions of the utterances to count, and the ids of those with `xxx` or `yyy`."""
    sides = zip(score.references, score.hypotheses, strict=True)
    is_left_out = [any(map(UNTRANSCRIBED.search, texts)) for texts in sides]
    kept = [position for position, leave in enumerate(is_left_out) if not leave]
    if not kept:
        raise InputError("every utterance holds xxx or yyy, so there is nothing to count")
    return kept, [id_ for id_, leave in zip(score.ids, is_left_out, strict=True) if leave]


def _warn_of_slips(utterances: Sequence[list[Word]]) -> None:
    """Habits of typing that would be counted as the speaker's errors."""
    unsaid = [
        words[0].utterance
        for words in utterances
        if any(word.slots for word in words)
        and not any(feature_vector(phone.sound) for word in words for phone in word.produced)
    ]
    if unsaid:
        warn(
            f"the production is blank or not IPA for {counted(len(unsaid), 'target')} "
            f"({first_few(unsaid)}), so every phone counts as an error. "
            "To leave out a word that was not said, write xxx."
        )
    words = list(chain.from_iterable(utterances))
    aimed = {slot.target.label for word in words for slot in word.slots} & {"r", "ɹ"}
    made = {phone.label for word in words for phone in word.produced} & {"r", "ɹ"}
    if aimed and made and aimed.isdisjoint(made):
        warn(
            f"the targets have {aimed.pop()} and the productions {made.pop()}, which counts as an "
            "error. If you mean one sound, write it the same way in both."
        )


def _with_cases(words: list[Word], processes: Mapping[str, Sequence[Rule]]) -> _Utterance:
    found = {
        name: [(word, occurs) for word in words for occurs in cases(rules, word)]
        for name, rules in processes.items()
    }
    return _Utterance(words, found)


def _groupings(columns: Columns, by: Sequence[str]) -> list[Grouping]:
    if not by:
        known = [name for name in ("speaker", "session") if columns.find(name)]
        by = [",".join(known[:count]) for count in range(1, len(known) + 1)]
    return [columns.groups(each) for each in by]


def _by_group(
    grouping: Grouping, columns: Columns, utterances: Sequence[_Utterance]
) -> dict[str, Sample]:
    resampler = Resampler(columns.units(within=grouping))
    return {
        name: _sample([utterances[each] for each in members], resampler.select(members))
        for name, members in grouping.members.items()
    }


def _sample(utterances: Sequence[_Utterance], resampler: Resampler) -> Sample:
    words = [word for each in utterances for word in each.words]
    counts = np.array([_correct_of_all(each.words) for each in utterances])
    totals = counts.sum(axis=0).tolist()
    shares = {name: (2 * at, 2 * at + 1) for at, name in enumerate(("pcc", "pvc", "whole_word"))}
    estimates = resampler.estimates(counts, [ratio(*each) for each in shares.values()])
    intervals = {
        name: None if resampler.too_few else share_interval(estimate, totals[part], totals[whole])
        for (name, (part, whole)), estimate in zip(shares.items(), estimates, strict=True)
    }
    return Sample(
        **{name: percent(totals[part], totals[whole]) for name, (part, whole) in shares.items()},
        intervals=intervals,
        no_interval=resampler.too_few,
        utterances=len(utterances),
        consonants=_phone_counts(words, vowels=False),
        vowels=_phone_counts(words, vowels=True),
        words=_share(word.is_correct for word in words if word.slots),
        processes={
            name: _process([case for each in utterances for case in each.cases[name]])
            for name in utterances[0].cases
        },
        phones=_target_phones(words),
        inventory=_inventory(words),
    )


def _correct_of_all(words: Sequence[Word]) -> list[int]:
    consonants, vowels = (_phone_counts(words, vowels=each) for each in (False, True))
    whole = _share(word.is_correct for word in words if word.slots)
    return [n for each in (consonants, vowels, whole) for n in (each.correct, each.targets)]


def _share(outcomes: Iterable[bool]) -> Share:
    counts = Counter(outcomes)
    return Share(counts.total(), counts[True], percent(counts[True], counts.total()))


def _phone_counts(words: Sequence[Word], *, vowels: bool) -> PhoneCounts:
    slots = [slot for word in words for slot in word.slots if slot.target.is_vowel == vowels]
    share = _share(slot.is_correct for slot in slots)
    deleted = sum(slot.production is None for slot in slots)
    return PhoneCounts(
        **vars(share),
        substituted=share.targets - share.correct - deleted,
        deleted=deleted,
        inserted=sum(phone.is_vowel == vowels for word in words for phone in word.inserted),
    )


def _process(opportunities: Sequence[tuple[Word, bool]]) -> Process:
    words = [word for word, occurs in opportunities if occurs]
    examples: dict[tuple[str, str], ExampleWord] = {}
    for word in words:
        target, production = _spelt([slot.target for slot in word.slots]), _spelt(word.produced)
        examples.setdefault((target, production), ExampleWord(word.utterance, target, production))
        if len(examples) == _EXAMPLES:
            break
    rate = percent(len(words), len(opportunities))
    return Process(len(words), len(opportunities), rate, list(examples.values()))


def _spelt(phones: Sequence[WordPhone]) -> str:
    """ARPAbet needs spaces, and IPA does not."""
    labels = [phone.label for phone in phones]
    return (" " if any(map(str.isupper, labels)) else "").join(labels)


def _target_phones(words: Sequence[Word]) -> dict[str, TargetPhone]:
    by_phone = defaultdict(list)
    for word in words:
        for slot in word.slots:
            by_phone[slot.target.label].append((slot, word.utterance))
    phones = {}
    for label in _in_chart_order(by_phone):
        slots = [slot for slot, _ in by_phone[label]]
        errors = Counter(s.production.label if s.production else "" for s in slots)
        del errors[label]
        wrong_first = sorted(by_phone[label], key=lambda each: each[0].is_correct)
        phones[label] = TargetPhone(
            **vars(_share(slot.is_correct for slot in slots)),
            positions={
                position: _share(slot.is_correct for slot in slots if slot.position == position)
                for position in dict.fromkeys(slot.position for slot in slots)
            },
            errors=dict(errors.most_common()),
            examples=_first_distinct(id_ for _, id_ in wrong_first),
        )
    return phones


def _inventory(words: Sequence[Word]) -> dict[str, ProducedPhone]:
    found = defaultdict(list)
    for word in words:
        for phone, position in zip(word.produced, positions(len(word.produced)), strict=True):
            found[phone.label].append((position, word.utterance, phone.is_vowel))
    inventory = {}
    for label in _in_chart_order(found):
        places, ids, vowels = zip(*found[label], strict=True)
        inventory[label] = ProducedPhone(
            len(ids), vowels[0], dict(Counter(places)), _first_distinct(ids)
        )
    return inventory


def _first_distinct(ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(ids))[:_EXAMPLES]


def _in_chart_order(labels: Iterable[str]) -> list[str]:
    return sorted(labels, key=lambda label: (chart_order(label), label))


def _rows(summary: ClinicalSummary, score: Score) -> Iterator[ClipTranscripts]:
    left_out = set(summary.left_out_ids)
    for id_, target, production in zip(score.ids, score.references, score.hypotheses, strict=True):
        if id_ not in left_out:
            yield ClipTranscripts(id_, {"Target": target, "Production": production})
