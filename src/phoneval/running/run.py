"""Transcribe a corpus, score it, and save the result."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from phoneval.corpora import load_corpus
from phoneval.errors import InputError, some, warn
from phoneval.evaluation.saving import save_score
from phoneval.formats.writing import check_outputs
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.records import Corpus, Prediction, Provenance
from phoneval.running.execution import Execution
from phoneval.running.exports import check_textgrids, write_textgrids, write_transcripts
from phoneval.running.inference import infer
from phoneval.running.job import Job
from phoneval.running.result import RunResult
from phoneval.running.store import fingerprint, slug
from phoneval.running.streams import printing_to_stderr
from phoneval.scoring.score import Score, score
from phoneval.systems import System, find_system
from phoneval.systems.builtin import BuiltIn


def run(
    system: str | System | Callable[..., Any],
    data: str | os.PathLike[str] | Corpus,
    *,
    out: str | os.PathLike[str] = "runs",
    convention: str | Convention = "ipa",
    settings: Mapping[str, Any] | None = None,
    execution: Execution | None = None,
    provenance: str | Provenance | None = None,
    textgrids: str | os.PathLike[str] | None = None,
    **corpus_options: Any,
) -> RunResult:
    """Run `system` on whatever of `data` the store in `out` lacks, then score all of it.

    `corpus_options` are those of `load_corpus`. Clips that fail count as deletions.
    """
    convention = Convention.of(convention)
    with printing_to_stderr():  # A user's module may print as it is imported.
        recogniser = find_system(system, settings)
    corpus = open_corpus(data, provenance, corpus_options)
    # Now, and not after hours of inference.
    references = [each.reference for each in corpus.utterances if each.reference is not None]
    declared = None if recogniser.alphabet == "ipa" else recogniser.alphabet
    check_alphabet(references, convention.with_alphabets(corpus.alphabet, declared), "reference")
    job = Job(recogniser)
    title = f"{recogniser.name} on {corpus.name}"
    about = {"settings": settings_as_text(settings or {}), "identity": job.about["identity"]}
    # A name means one system, whose newer result replaces its older. Objects may share a name.
    which = about["settings"] if isinstance(system, str) else about
    identity = [recogniser.name, which, corpus_identity(corpus)]
    transcripts = Path(out, "transcripts", f"{slug(title)}-{fingerprint(identity)[:10]}.csv")
    check_outputs([transcripts])
    if textgrids is not None:
        check_textgrids(Path(textgrids), corpus)
    entries = infer(job, corpus.utterances, Path(out), execution)
    write_transcripts(transcripts, corpus, entries)
    if textgrids is not None:
        write_textgrids(Path(textgrids), entries)

    result = RunResult(
        system=recogniser.name,
        corpus=corpus,
        score=None,
        transcripts=transcripts,
        _entries=entries,
        _about_system=about,
    )
    if not references:
        warn(f"{corpus.name} has no references, so there is nothing to score")
        return result
    scored = score_predictions(corpus, recogniser, result.predictions, convention)
    identity.append(scored.signature)
    save_score(Path(out), scored, kind="run", title=title, identity=identity, extra=result.facts())
    return replace(result, score=scored)


def score_predictions(
    corpus: Corpus,
    system: System,
    predictions: Mapping[str, Prediction],
    convention: str | Convention,
) -> Score:
    """Score the utterances that have a reference. A failed one counts as deletions."""
    references = {
        each.id: each.reference for each in corpus.utterances if each.reference is not None
    }
    if not references:
        raise InputError(f"{corpus.name} has no references, so there is nothing to score")
    if unscored := [each.id for each in corpus.utterances if each.reference is None]:
        warn(f"{len(unscored):,} utterances have no reference and are not scored: {some(unscored)}")
    hypotheses = {
        name: "" if predictions[name].outcome == "failed" else predictions[name].text
        for name in references
    }
    written_in = written_alphabet(system, list(hypotheses.values()))
    return score(
        references,
        hypotheses,
        Convention.of(convention).with_alphabets(corpus.alphabet, written_in),
        columns=_columns(corpus),
        provenance=corpus.provenance,
    )


def written_alphabet(system: System, hypotheses: Sequence[str]) -> str | None:
    """None where IPA is only the default and the text belies it, so that the scorer judges."""
    is_known = isinstance(system, BuiltIn) and system.family != "hf"
    if system.alphabet == "ipa" and not is_known:
        try:
            check_alphabet(hypotheses, Convention("ipa"), "hypothesis")
        except InputError:
            return None
    return system.alphabet


def _columns(corpus: Corpus) -> dict[str, dict[str, str]]:
    scored = [utterance for utterance in corpus.utterances if utterance.reference is not None]
    columns = {
        name: {each.id: value for each in scored if (value := getattr(each, name)) is not None}
        for name in ("language", "speaker")
    }
    return {name: values for name, values in columns.items() if values}


def open_corpus(
    data: str | os.PathLike[str] | Corpus,
    provenance: str | Provenance | None,
    options: Mapping[str, Any],
) -> Corpus:
    if not isinstance(data, Corpus):
        data = load_corpus(data, **options)
    elif options:
        raise InputError(f"the corpus is already open, so give {some(options)} to load_corpus")
    elif not data.utterances:
        raise InputError(f"{data.name} holds no utterances")
    if isinstance(provenance, str):
        provenance = Provenance.parse(provenance)
    return data if provenance is None else replace(data, provenance=provenance)


def corpus_identity(corpus: Corpus) -> object:
    # A corpus made or filtered in Python has no source, or keeps that of the whole.
    return [corpus.name, dict(corpus.source), fingerprint([each.id for each in corpus.utterances])]


def settings_as_text(settings: Mapping[str, Any]) -> dict[str, str]:
    """As `--set` would give them, so that any value can be saved."""
    return {name: str(value) for name, value in settings.items()}
