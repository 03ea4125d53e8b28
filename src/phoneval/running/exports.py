"""A run's predictions as files that people open."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from phoneval.errors import InputError, some, warn
from phoneval.formats.annotations import write_textgrid
from phoneval.formats.drafts import DRAFT_NOTE
from phoneval.formats.tables import write_csv
from phoneval.formats.writing import check_outputs, remove
from phoneval.records import Corpus
from phoneval.running.store import Entry

_UNSAFE_IN_NAMES = frozenset('/\\:*?"<>|%\x7f') | set(map(chr, range(32)))


def write_transcripts(path: Path, corpus: Corpus, entries: Mapping[str, Entry]) -> None:
    """`id` and `text` make it a transcript file, and `reference` a table to score."""
    known = [
        name
        for name in ("reference", "language", "speaker")
        if any(getattr(utterance, name) is not None for utterance in corpus.utterances)
    ]
    rows = (
        [
            utterance.id,
            (prediction := entries[utterance.id].prediction).text,
            *(getattr(utterance, name) for name in known),
            prediction.outcome,
            prediction.error,
        ]
        for utterance in corpus.utterances
    )
    write_csv(path, ["id", "text", *known, "outcome", "error"], rows)


def check_textgrids(folder: Path, corpus: Corpus) -> None:
    grids = [_grid_path(folder, each.id) for each in corpus.utterances]
    check_outputs(grids, {Path(each.origin) for each in corpus.utterances if each.origin})


def write_textgrids(folder: Path, entries: Mapping[str, Entry]) -> None:
    """`ID.TextGrid`, with a tier `phones`, for each prediction that has times."""
    unwritten = []
    for name, entry in entries.items():
        path, times = _grid_path(folder, name), entry.prediction.times
        if times is None:
            unwritten += [] if entry.failed else [f"{name} (no times)"]
            remove(path)
            continue
        try:
            write_textgrid(path, {"phones": times}, duration=entry.audio_seconds, note=DRAFT_NOTE)
        except InputError as error:
            unwritten.append(f"{name} ({error})")
    if unwritten:
        warn(f"no TextGrid for {len(unwritten):,} utterances: {some(unwritten, 3)}")


def _grid_path(folder: Path, name: str) -> Path:
    """Escaped, so that an id can neither leave the folder nor take another's file."""
    stem = "".join(quote(each, safe="") if each in _UNSAFE_IN_NAMES else each for each in name)
    return folder / f"{stem}.TextGrid"
