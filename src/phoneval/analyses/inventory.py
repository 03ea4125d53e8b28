"""The phones that a system finds in each language, against those that the language has."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from phoneval.analyses.hearing import AnySystem, Data, Panel
from phoneval.analyses.phone_lists import (
    ANY_LANGUAGE,
    as_inventories,
    entries_of,
    read_phone_lists,
)
from phoneval.analyses.result import AnalysisResult, Record, publish
from phoneval.columns import NO_VALUE
from phoneval.errors import InputError, some, warn
from phoneval.formats.scoring.files import File
from phoneval.phones.convention import Convention
from phoneval.records import Corpus
from phoneval.running.execution import Execution
from phoneval.running.run import open_corpus, score_predictions
from phoneval.scoring.inventory import (
    InventoryScore,
    baselines,
    exact_match,
    feature_match,
    mean_score,
)
from phoneval.scoring.score import Score

THRESHOLDS = (0.0, 0.1, 0.2, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0)
STATUSES = ("found", "missed", "spurious", "unjudged")
_EXAMPLES = 3
_MATCHES = {"exact": exact_match, "featured": feature_match}

Scores = Mapping[str, InventoryScore]
"""By the kind of match; empty where there is nothing to compare with."""


@dataclass
class _Sightings:
    counts: Counter[str] = field(default_factory=Counter)
    clips: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, id_: str, phones: Iterable[str | None]) -> None:
        for phone, count in Counter(filter(None, phones)).items():
            self.counts[phone] += count
            self.clips[phone].append(id_)


class _Language:
    def __init__(self, ids: Sequence[str], scored: Score, listed: set[str] | None) -> None:
        transcribed = [id_ for id_ in ids if scored.per_utterance[id_].reference_phones]
        self.against = "list" if listed else "references" if transcribed else None
        # A phone from a clip that nobody transcribed cannot be called spurious.
        self.ids = transcribed if self.against == "references" else ids
        self.left_out = len(ids) - len(self.ids)
        self.reference, self.predicted = _Sightings(), _Sightings()
        for id_ in self.ids:
            pairs = scored.alignment(id_)
            self.reference.add(id_, (said for said, _ in pairs))
            self.predicted.add(id_, (written for _, written in pairs))
        self.truth = listed or set(self.reference.counts)

    def induced(self, threshold: float) -> list[str]:
        """The commonest first."""
        counts = self.predicted.counts
        least = round(threshold * counts.total() / 100, 9)
        return [phone for phone, count in counts.most_common() if count >= least]

    def scores(self, threshold: float) -> Scores:
        induced = self.induced(threshold)
        return {name: match(self.truth, induced) for name, match in _MATCHES.items() if self.truth}

    @cached_property
    def curve(self) -> dict[float, Scores]:
        return {threshold: self.scores(threshold) for threshold in THRESHOLDS}

    def phones(self, threshold: float) -> dict[str, list[Record]]:
        induced = self.induced(threshold)
        missed = sorted(self.truth - {*induced}, key=lambda p: (-self.reference.counts[p], p))
        phones: dict[str, list[Record]] = {status: [] for status in STATUSES}
        for phone in [*induced, *missed]:
            status = "found" if phone in self.truth else "spurious" if self.truth else "unjudged"
            written, said = self.predicted.clips[phone], self.reference.clips[phone]
            if phone in missed:
                status, examples = "missed", said
            else:
                examples = sorted({*written} & {*said}) or written
            phones[status].append(
                {
                    "phone": phone,
                    "predicted": self.predicted.counts[phone],
                    "reference": self.reference.counts[phone],
                    "examples": examples[:_EXAMPLES],
                }
            )
        return phones


def analyze_inventory(
    system: AnySystem,
    data: Data,
    *,
    inventory: File | Mapping[str, str | Iterable[str]] | Iterable[str] | None = None,
    threshold: float = 0.0,
    convention: str | Convention = "ipa",
    out: str | os.PathLike[str] = "runs",
    settings: Mapping[str, Any] | None = None,
    execution: Execution | None = None,
    **corpus_options: Any,
) -> AnalysisResult:
    """Induce each language's inventory: the phones that are at least `threshold`% of the output.

    It is compared with `inventory` (a file, phones by language, or the phones of the one language)
    where that has the language, else with the references, else with nothing.
    """
    if not 0 <= threshold <= 100:
        raise InputError(f"the threshold is a percentage from 0 to 100, not {threshold}")
    panel = Panel.of([system], settings)
    corpus = open_corpus(data, None, corpus_options)
    rules = Convention.of(convention, silence="drop")
    members = _by_language(corpus)
    listed = {} if inventory is None else as_inventories(_lists(inventory), members, rules)

    predictions = panel.hear(corpus.utterances, Path(out), execution)
    ((name, recogniser),) = panel.systems.items()
    filled = [replace(each, reference=each.reference or "") for each in corpus.utterances]
    with warnings.catch_warnings():  # A new language has no references, and needs no error rate.
        warnings.filterwarnings("ignore", "the references hold no phones")
        scored = score_predictions(
            replace(corpus, utterances=filled, blank_references="score"),
            recogniser,
            predictions[name],
            rules,
        )
    languages = {
        language: _Language(ids, scored, listed.get(language)) for language, ids in members.items()
    }
    if listed and (unlisted := [each for each in languages if each not in listed]):
        warn(f"the inventory lacks {some(unlisted)}, for which any references are used instead")
    if left_out := sum(each.left_out for each in languages.values()):
        warn(f"{left_out:,} clips have no reference, unlike others of their language: left out")

    summary = {"system": name, "signature": scored.signature, **_summary(languages, threshold)}
    title, identity = panel.on(corpus)
    lists = {language: sorted(phones) for language, phones in listed.items()}
    return publish(
        Path(out),
        "inventory",
        title,
        [*identity, scored.signature, float(threshold), lists],
        summary | panel.facts(corpus, predictions),
        {
            "": map(_language_row, summary["languages"]),
            "phones": _phone_rows(summary["languages"]),
            "curve": summary["curve"],
        },
    )


def _by_language(corpus: Corpus) -> dict[str, list[str]]:
    unnamed = NO_VALUE if any(each.language for each in corpus.utterances) else corpus.name
    members = defaultdict(list)
    for utterance in corpus.utterances:
        members[utterance.language or unnamed].append(utterance.id)
    return dict(sorted(members.items()))


def _lists(inventory: Any) -> Mapping[str, Iterable[str]]:
    if isinstance(inventory, (str, os.PathLike)):
        return read_phone_lists(Path(inventory))
    lists = inventory if isinstance(inventory, Mapping) else {ANY_LANGUAGE: inventory}
    return {
        name: entries_of(each) if isinstance(each, str) else each for name, each in lists.items()
    }


def _summary(languages: Mapping[str, _Language], threshold: float) -> dict[str, Any]:
    judged = [each for each in languages.values() if each.truth]
    scores = {name: each.scores(threshold) for name, each in languages.items()}
    pairs = [(each.truth, set(each.induced(threshold))) for each in judged]
    tuned = {name: _tune(each, judged) for name, each in languages.items()}
    at_tuned = [languages[name].curve[best] for name, best in tuned.items() if best is not None]
    return {
        "threshold": threshold,
        **_shown(_mean(scores.values())),
        "baselines": baselines(pairs) if pairs else {},
        "tuned": _shown(_mean(at_tuned)) if any(at_tuned) else None,
        "curve": [
            {"threshold": point, **_shown(_mean(each.curve[point] for each in judged))}
            for point in (THRESHOLDS if judged else ())
        ],
        "languages": [
            {
                "language": name,
                "utterances": len(each.ids),
                "against": each.against,
                **_shown(scores[name]),
                "tuned": _at(each, tuned[name]),
                "inventory": each.induced(threshold),
                **each.phones(threshold),
            }
            for name, each in languages.items()
        ],
    }


def _tune(language: _Language, judged: Sequence[_Language]) -> float | None:
    """The threshold with the best mean exact F1 in the other languages; the lowest on a tie."""
    others = [each for each in judged if each is not language]
    if not others:
        return None
    return max(THRESHOLDS, key=lambda point: sum(each.curve[point]["exact"].f1 for each in others))


def _at(language: _Language, threshold: float | None) -> Record | None:
    if threshold is None:
        return None
    induced = language.induced(threshold)
    return {"threshold": threshold, "inventory": induced, **_shown(language.curve[threshold])}


def _mean(scores: Iterable[Scores]) -> Scores:
    judged = list(filter(None, scores))
    return {name: mean_score([each[name] for each in judged]) for name in _MATCHES if judged}


def _shown(scores: Scores) -> dict[str, Any]:
    return {name: scores[name]._asdict() if scores else None for name in _MATCHES}


def _language_row(language: Record) -> Record:
    counts = {status: len(language[status]) for status in STATUSES}
    return {key: value for key, value in language.items() if value is not None} | counts


def _phone_rows(languages: Sequence[Record]) -> Iterator[Record]:
    for language in languages:
        for status in STATUSES:
            for phone in language[status]:
                yield {"language": language["language"], "status": status, **phone}
