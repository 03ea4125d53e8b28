"""Scoring and comparing transcripts that are in files."""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from phoneval.errors import InputError, warn
from phoneval.formats.lexicon import read_lexicon
from phoneval.formats.mappings import read_costs
from phoneval.formats.results import read_result
from phoneval.formats.scoring.saving import load_tally
from phoneval.formats.scoring.sources import (
    Layout,
    distinct_names,
    gather_columns,
    numbered,
    read_sources,
)
from phoneval.formats.scoring.timed_text import marked_texts, timing_of
from phoneval.formats.transcript_set import Transcripts
from phoneval.phones.convention import Convention
from phoneval.records import Provenance
from phoneval.scoring.compare import Comparison, compare_scores
from phoneval.scoring.detection import count_detections
from phoneval.scoring.inputs import Paired, pair_up
from phoneval.scoring.intervals import RESAMPLES
from phoneval.scoring.score import Score, score_texts
from phoneval.scoring.tally import Tally

File = str | os.PathLike[str]


def score_files(
    reference: File,
    hypothesis: File | None = None,
    convention: str | Convention = "ipa",
    **options: Any,
) -> Score:
    """Score two files or folders, or one that holds both sides. See docs/api.md for `options`."""
    paths = [reference] if hypothesis is None else [reference, hypothesis]
    first, *others = score_each(paths, convention, **options).values()
    if others:
        raise InputError("there are several hypotheses. Compare them, or score one at a time.")
    return first


def compare_files(
    files: Sequence[File],
    convention: str | Convention = "ipa",
    *,
    resample_by: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Compare hypotheses against the reference that comes first, or files that hold their own."""
    scores = tallies_of(files, convention, **options)
    return compare_scores(scores, resample_by=resample_by, resamples=resamples, seed=seed)


def tallies_of(
    files: Sequence[File], convention: str | Convention, **options: Any
) -> dict[str, Tally]:
    paths = list(map(Path, files))
    content = _json_content(paths[0])
    if _is_saved_result(content):
        if others := [path for path in paths[1:] if not _is_saved_result(_json_content(path))]:
            raise InputError(
                f"{paths[0]} is a saved result, and {others[0]} is not one, or is damaged. Give "
                "only .json files from OUT/results, or only transcripts."
            )
        if Convention.of(convention) != Convention() or any(options.values()):
            raise InputError("saved results are compared as they were scored, so give no options")
        saved = list(map(read_result, paths))
        names = numbered([each.summary.get("system", each.path.stem) for each in saved])
        return dict(zip(names, map(load_tally, saved), strict=True))
    if b'"passthrough"' in content or any(paths[0].glob("transcription*.json*")):
        scores = (score_files(path, None, convention, **options) for path in paths)
        return dict(zip(numbered(distinct_names(paths)), scores, strict=True))
    return dict(score_each(paths, convention, **options))


def _json_content(path: Path) -> bytes:
    """Nothing for any other file, which may be a pipe that can be read only once."""
    is_json = path.suffix.lower() in (".json", ".jsonl") and path.is_file()
    return path.read_bytes() if is_json else b""


def _is_saved_result(content: bytes) -> bool:
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError):
        return False
    return isinstance(parsed, dict) and parsed.keys() >= {"format", "kind", "version"}


def score_each(
    files: Sequence[File],
    convention: str | Convention,
    *,
    metadata: File | Sequence[File] = (),
    provenance: str | Provenance | None = None,
    lexicon: File | None = None,
    costs: File | None = None,
    canonical: File | None = None,
    inserted: str | None = None,
    blank_references: str | None = None,
    **layout: Any,
) -> dict[str, Score]:
    """A score for each hypothesis, by its name."""
    where = Layout(**layout)
    sources = read_sources(list(map(Path, files)), where, Path(canonical) if canonical else None)
    reference = sources.reference
    if inserted and not sources.canonical:
        raise InputError("--inserted is a rule of mispronunciation detection; give --canonical too")
    if lexicon and sources.canonical:
        raise InputError("with --canonical the reference is the phones heard, so drop --lexicon")
    metadata = [metadata] if isinstance(metadata, (str, os.PathLike)) else metadata
    if lexicon and provenance is None:
        provenance = Provenance("dictionary", Path(lexicon).name)
    shared: dict[str, Any] = {
        "columns": gather_columns(reference, list(map(Path, metadata)), where.id_column),
        "provenance": provenance,
        "lexicon": read_lexicon(Path(lexicon)) if lexicon else None,
        "costs": read_costs(Path(costs)) if costs else None,
        "blank_references": blank_references,
    }
    scores = {}
    for name, hypothesis in sources.hypotheses.items():
        rules = Convention.of(convention).with_alphabets(reference.alphabet, hypothesis.alphabet)
        # Detection is the quicker, so canonical phones past the limit are refused at once.
        detection = None
        if sources.canonical:
            dictionary, said, heard = (
                marked_texts(each, rules) for each in (sources.canonical, reference, hypothesis)
            )
            if blank_references == "skip":
                heard = {id_: text for id_, text in heard.items() if said.get(id_, "").strip()}
                said = {id_: text for id_, text in said.items() if text.strip()}
            detection = count_detections(dictionary, said, heard, rules, inserted or "false-reject")
        texts = partial(_paired, reference, hypothesis, are_words=bool(lexicon))
        result = scores[name] = score_texts(texts, rules, **shared)
        result.detection = detection
        if not lexicon:
            result.timing, doubts = timing_of(reference, hypothesis, rules)
            result.warnings += doubts
            for message in doubts:
                warn(message)
    return scores


def _paired(
    reference: Transcripts, hypothesis: Transcripts, rules: Convention, *, are_words: bool
) -> Paired:
    said = reference.texts if are_words else marked_texts(reference, rules)
    return pair_up(said, marked_texts(hypothesis, rules))
