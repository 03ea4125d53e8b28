"""Does a system write the dictionary's phone where the speaker said another?"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from phoneval.analyses.departures import Cutoffs, Slot, marks_of, slots_by_ear, slots_by_mark
from phoneval.analyses.faithfulness import MEASURES, Groups, find_groups, measure
from phoneval.analyses.hearing import AnySystem, Data, Panel
from phoneval.analyses.result import AnalysisResult, Record, bounds, publish
from phoneval.columns import Columns
from phoneval.errors import InputError, some, warn
from phoneval.formats.scoring.files import File
from phoneval.formats.scoring.sources import Layout, gather_columns, read_sources
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.phones.reading import split_phones
from phoneval.records import Corpus, Utterance
from phoneval.running.execution import Execution
from phoneval.running.run import open_corpus, score_predictions
from phoneval.scoring.score import Score, score

Judge = Callable[[Score], list[list[Slot]]]


def analyze_overcorrection(
    system: AnySystem | Sequence[AnySystem],
    data: Data,
    *,
    by: str | Sequence[str] = (),
    wrong_below: float = 0.5,
    right_from: float = 1.5,
    convention: str | Convention | None = None,
    out: str | os.PathLike[str] = "runs",
    settings: Mapping[str, Any] | None = None,
    execution: Execution | None = None,
    **corpus_options: Any,
) -> AnalysisResult:
    """Measure systems on a corpus with heard phones, or else with a score for each phone.

    The convention is `arpabet` for a corpus in ARPAbet, and otherwise `ipa`.
    """
    if not wrong_below <= right_from:
        raise InputError(f"a phone cannot be wrong below {wrong_below} and right from {right_from}")
    panel = Panel.of(system, settings)
    corpus = open_corpus(data, None, corpus_options)
    usual = "arpabet" if corpus.alphabet == "arpabet" else "ipa"
    rules = Convention.of(convention or usual, silence="drop").with_alphabets(corpus.alphabet, None)
    cutoffs = Cutoffs(wrong_below, right_from)
    evidence, utterances, judge = _evidence(corpus, rules, cutoffs)
    corpus = replace(corpus, utterances=utterances)
    groups = find_groups(Columns.of_utterances(utterances), _listed(by))

    predictions = panel.hear(utterances, Path(out), execution)
    scores = {
        name: score_predictions(corpus, recogniser, predictions[name], rules)
        for name, recogniser in panel.systems.items()
    }
    facts = panel.facts(corpus, predictions) | {"evidence": evidence}
    if evidence == "scores":
        facts |= cutoffs._asdict()
    title, identity = panel.on(corpus)
    return _publish(Path(out), title, [*identity, cutoffs], scores, judge, groups, facts)


def analyze_overcorrection_files(
    heard: File,
    *predicted: File,
    canonical: File | None = None,
    by: str | Sequence[str] = (),
    convention: str | Convention = "ipa",
    metadata: File | Sequence[File] = (),
    out: str | os.PathLike[str] = "runs",
    blank_references: str | None = None,
    **layout: Any,
) -> AnalysisResult:
    """The same from transcripts: files or folders as `score_files` reads them, or one table."""
    where, paths = Layout(**layout), [Path(each) for each in (heard, *predicted)]
    if canonical is None and where.canonical_column is None:
        raise InputError("give the dictionary's phones, as --canonical or --canonical-column")
    if not predicted and where.hyp_column is None and where.hyp_tier is None:
        raise InputError(f"give a system's transcripts after {heard}, or --hyp-column")
    said, hypotheses, dictionary = read_sources(
        paths, where, Path(canonical) if canonical else None
    )
    columns = gather_columns(said, list(map(Path, _listed(metadata))), where.id_column)
    if blank_references == "skip":
        columns = columns.for_ids([id_ for id_, text in said.texts.items() if text.strip()])
    groups = find_groups(columns, _listed(by))
    rules = Convention.of(convention, silence="drop")
    scores = {
        name: score(
            said.texts,
            each.texts,
            rules.with_alphabets(said.alphabet, each.alphabet),
            columns=columns,
            blank_references=blank_references,
        )
        for name, each in hypotheses.items()
    }
    files = {
        "heard": str(paths[0].resolve()),
        "predicted": [str(each.path.resolve()) for each in hypotheses.values()],
        "canonical": str(Path(canonical or heard).resolve()),
    }
    facts = {"corpus": paths[0].name, "credit": "", "data": files, "subset": False, "failed": {}}
    return _publish(
        Path(out),
        f"{', '.join(scores)} against {paths[0].name}",
        [files, repr(where)],
        scores,
        partial(slots_by_ear, dictionary.texts if dictionary else {}, annotations={}),
        groups,
        facts | {"evidence": "heard"},
    )


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, (str, os.PathLike)) else list(given)


def _evidence(
    corpus: Corpus, rules: Convention, cutoffs: Cutoffs
) -> tuple[str, list[Utterance], Judge]:
    """The kind of evidence, the utterances that have it, and how to apply it to a score."""
    by_ear = [each for each in corpus.utterances if each.canonical and each.reference]
    rated = [
        replace(each, reference=each.canonical or each.reference)
        for each in corpus.utterances
        if each.labels.get("phone_scores") is not None
    ]
    heard = any(
        split_phones(each.canonical or "", rules) != split_phones(each.reference or "", rules)
        for each in by_ear
        if each.canonical != each.reference
    )
    usable = by_ear if heard else rated
    if not usable:
        raise InputError(
            f"{corpus.name} does not say where speakers departed from the dictionary. Use "
            "L2-ARCTIC or speechocean762, or a manifest with the dictionary's phones in "
            "`canonical` and either the phones heard in `reference` or a score for each in "
            "`phone_scores`."
        )
    kept = {each.id for each in usable}
    if lacking := [each.id for each in corpus.utterances if each.id not in kept]:
        needed = "canonical or heard phones" if heard else "phone_scores"
        warn(f"{len(lacking):,} utterances lack {needed} and are left out: {some(lacking)}")
    check_alphabet([each.reference or "" for each in usable], rules, "reference")
    if not heard:
        marks = {each.id: marks_of(each, rules) for each in usable}
        return "scores", usable, partial(slots_by_mark, marks=marks, cutoffs=cutoffs)
    annotations = {
        each.id: pairs
        for each in usable
        if isinstance(pairs := each.labels.get("annotation"), list)
    }
    canonical = {each.id: each.canonical or "" for each in usable}
    return "heard", usable, partial(slots_by_ear, canonical, annotations=annotations)


def _publish(
    out: Path,
    title: str,
    identity: list[object],
    scores: Mapping[str, Score],
    judge: Judge,
    groups: Groups,
    facts: Record,
) -> AnalysisResult:
    first = next(iter(scores.values()))
    systems: list[Record] = [
        {"system": name, "per": scored.per, "signature": scored.signature}
        | measure(judge(scored), first.columns, groups, facts["evidence"] == "heard")
        for name, scored in scores.items()
    ]
    if not systems[0]["departures"]:
        warn("no phone departs from the dictionary, so overcorrection is undefined")
    return publish(
        out,
        "overcorrection",
        title,
        [*identity, first.signature, list(groups)],
        {"utterances": first.utterances, "systems": systems, **facts},
        {
            "": [_row(each, each) for each in systems],
            **{f"{part}s": _rows(systems, f"by_{part}") for part in ("phone", "kind", "group")},
        },
    )


def _rows(systems: Sequence[Record], breakdown: str) -> Iterator[Record]:
    return (_row(system, part) for system in systems for part in system[breakdown])


def _row(system: Record, rates: Record) -> Record:
    row = {"system": system["system"]}
    for key, value in rates.items():
        if not isinstance(value, (list, dict)):
            row |= {key: value} | (bounds(key, rates["interval"][key]) if key in MEASURES else {})
    return row
