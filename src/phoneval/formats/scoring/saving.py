"""Scores as saved results, and back again as far as a comparison needs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phoneval.columns import Columns
from phoneval.errors import InputError
from phoneval.formats.results import SavedResult, save_result
from phoneval.phones.signature import Signature
from phoneval.records import Provenance
from phoneval.scoring.score import Score
from phoneval.scoring.tally import COUNT_NAMES, Tally

SCORE_KINDS = ("run", "score")


def save_score(
    out: Path,
    score: Score,
    *,
    kind: str,
    title: str,
    identity: object,
    extra: Mapping[str, Any] | None = None,
    **view: Any,
) -> SavedResult:
    """Save the score's JSON with its error pattern, and a row for each utterance."""
    summary = {**score.to_dict(**view), "pattern": score.pattern(), **(extra or {})}
    return save_result(out, kind, title, identity, summary, score.rows())


def save_file_scores(
    out: Path,
    scores: Mapping[str, Score],
    files: Sequence[Path],
    options: Mapping[str, Any],
    view: Mapping[str, Any],
) -> None:
    """Save scores of files, each in place of an earlier one of the same file and signature."""
    corpus = files[0].absolute().name
    where = {
        name: str(value) for name, value in options.items() if name.startswith(("ref", "tier"))
    }
    in_one_file = len(files) <= 2 and ("hyp_column" in options or "hyp_tier" in options)
    for number, (name, score) in enumerate(scores.items()):
        source = files[-1] if in_one_file else files[number - len(scores)]
        identity = [
            str(files[0].resolve()),
            str(source.resolve()),
            name,
            where,
            score.signature_parts.key,
        ]
        title = name if name == corpus else f"{name} on {corpus}"
        extra = {"system": name, "corpus": corpus}
        save_score(out, score, kind="score", title=title, identity=identity, extra=extra, **view)


def load_tally(saved: SavedResult) -> Tally:
    if saved.kind not in SCORE_KINDS:
        raise InputError(f"{saved.path} is the result of {saved.kind}, not of run or score")
    ids, references, counts, metadata = [], [], [], []
    try:
        for row in saved.rows():
            ids.append(row["id"])
            references.append(row["reference"])
            counts.append([1, *(row[name] or 0 for name in COUNT_NAMES[1:])])
            metadata.append(row["columns"])
        columns = Columns.of_rows(ids, metadata)
        matrix = np.array(counts, np.int64)
        is_whole = bool(ids) and len(ids) == saved.summary["utterances"]
        has_features = saved.summary["feature_cost"] is not None
        signature = Signature.of_summary(saved.summary)
        provenance = Provenance(*map(saved.summary["provenance"].get, ("kind", "source")))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        is_whole = False
    if not is_whole:
        raise InputError(
            f"{saved.path.with_suffix('.jsonl')} is missing or damaged, and it holds the "
            f"utterances of {saved.path.name}. Rerun the command that made it."
        )
    return Tally(
        ids,
        references,
        matrix,
        signature=signature,
        has_features=has_features,
        columns=columns,
        provenance=provenance,
    )
