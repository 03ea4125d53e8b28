"""From a DATA argument to a corpus."""

import heapq
import os
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from importlib import import_module
from pathlib import Path

from phoneval.corpora.catalog import CATALOG, Entry
from phoneval.corpora.files import by_stem
from phoneval.corpora.home import corpus_folder, how_to_get
from phoneval.corpora.request import Request
from phoneval.errors import InputError, some, unknown_name, warn
from phoneval.formats.manifest import normal_split
from phoneval.formats.text import unreadable
from phoneval.formats.transcript_set import refuse_non_transcripts
from phoneval.formats.walking import folders
from phoneval.records import Corpus, Utterance

_LAYOUTS = {
    "manifest": Entry(name="manifest", title="a manifest", reader="manifest:read"),
    "kaldi": Entry(name="kaldi", title="a Kaldi folder", reader="kaldi:read"),
    "parquet": Entry(name="parquet", title="a Parquet data set", reader="parquet:read"),
    "textgrids": Entry(name="textgrids", title="a folder of TextGrids", reader="textgrids:read"),
}


def load_corpus(
    data: str | os.PathLike[str],
    *,
    split: str | None = None,
    limit: int | None = None,
    allow_commands: bool = False,
    columns: Mapping[str, str] | None = None,
) -> Corpus:
    """Open a corpus name, `NAME:PATH`, a manifest, or a Kaldi, Parquet or TextGrid folder.

    No audio is opened. `limit` takes a fixed sample from across the corpus, or across `split`.
    """
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    split = None if split is None else normal_split(split, "--split")
    try:
        entry, path = locate(data)
        request = Request(path, entry, allow_commands, dict(columns or {}))
        module, function = entry.reader.split(":")
        utterances = list(getattr(import_module(f"phoneval.corpora.{module}"), function)(request))
    except OSError as error:
        raise unreadable(Path(error.filename or data), error) from None
    if not utterances:
        raise InputError(f"{path} holds no utterances")
    _refuse_repeats(utterances)
    references = (each.reference or "" for each in utterances)
    refuse_non_transcripts(references, lambda index: utterances[index].origin)
    named = entry.name in CATALOG
    return Corpus(
        name=entry.name if named else path.stem if path.is_file() else _absolute(path).name,
        utterances=_sample(_in_split(utterances, split, path), limit),
        alphabet=entry.alphabet,
        provenance=entry.provenance,
        credit=entry.credit if named else "",
        source={
            "data": f"{entry.name}:{_absolute(path)}",
            "split": split,
            "limit": limit,
            "allow_commands": allow_commands,
            "columns": dict(request.columns),
        },
    )


def locate(data: str | os.PathLike[str]) -> tuple[Entry, Path]:
    """The kind of corpus that `data` names, and where it is."""
    text = os.fspath(data)
    name, colon, rest = text.partition(":")
    known = CATALOG | _LAYOUTS
    if isinstance(data, str) and name in known and colon:
        if not rest:
            raise InputError(f"{text} has no path after its colon")
        path = Path(os.path.expanduser(rest))  # noqa: PTH111 (pathlib raises on an unknown user)
        if not path.exists():
            raise InputError(f"{path} does not exist")
        return known[name], path
    if isinstance(data, str) and name in CATALOG:
        if not corpus_folder(name).is_dir():
            raise InputError(f"the corpus {name} is not on this machine. {how_to_get(known[name])}")
        return known[name], corpus_folder(name)
    path = Path(text)
    if text and path.exists():
        return _LAYOUTS[_layout_of(path)], path
    if not isinstance(data, str) or any(mark in name for mark in "./\\") or rest.startswith("\\"):
        raise InputError(f"{text} does not exist")
    raise unknown_name("corpus" if colon else "corpus or path", name, known)


def _absolute(path: Path) -> Path:
    # A manifest's audio lies beside its link, not beside the link's target.
    return path.parent.resolve() / path.name if path.is_file() else path.resolve()


def _layout_of(path: Path) -> str:
    if not path.is_dir():
        return "parquet" if path.suffix.lower() == ".parquet" else "manifest"
    if path.name in CATALOG:
        warn(f"to read {path} with the reader made for {path.name}, write {path.name}:{path}")
    if (path / "wav.scp").exists() or any(path.glob("*/wav.scp")):
        return "kaldi"
    for _, names in folders(path):
        for suffix, layout in {".parquet": "parquet", ".textgrid": "textgrids"}.items():
            if by_stem(names, suffix):
                return layout
    raise InputError(
        f"{path} holds no wav.scp, Parquet files or TextGrids. Give a manifest, or NAME:PATH with "
        "a name from `phoneval data list`."
    )


def _refuse_repeats(utterances: Iterable[Utterance]) -> None:
    seen: dict[str, Utterance] = {}
    for utterance in utterances:
        first = seen.setdefault(utterance.id, utterance)
        if first is utterance:
            continue
        problem = (
            "is repeated"
            if first.split == utterance.split
            else f"is in two splits, {first.split} and {utterance.split}"
        )
        raise InputError(
            f"{utterance.origin}: the id {utterance.id!r} {problem}; it is also at {first.origin}"
        )


def _in_split(utterances: Sequence[Utterance], split: str | None, path: Path) -> list[Utterance]:
    chosen = [each for each in utterances if split in (None, each.split)]
    if not chosen:
        found = sorted({each.split for each in utterances if each.split})
        hint = f"It has: {some(found)}." if found else "It has no splits, so leave out --split."
        raise InputError(f"{path} has no {split} split. {hint}")
    return chosen


def _sample(utterances: list[Utterance], limit: int | None) -> list[Utterance]:
    """The ids with the lowest hashes, so that a larger limit keeps those of a smaller one."""
    if limit is None:
        return utterances
    ids = (each.id for each in utterances)
    kept = set(heapq.nsmallest(limit, ids, key=lambda id: blake2b(ascii(id).encode()).digest()))
    return [each for each in utterances if each.id in kept]
