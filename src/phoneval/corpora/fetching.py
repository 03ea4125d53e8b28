"""Which corpora exist, and getting the public ones."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from phoneval.corpora.catalogue import CATALOGUE, UNVERIFIED, CorpusEntry, corpus_folder, how_to_get
from phoneval.corpora.download import download, download_from_hub, unpack
from phoneval.corpora.loading import load_corpus
from phoneval.errors import InputError, PhonevalError, unknown_name
from phoneval.formats.text import parse_json, read_text
from phoneval.formats.writing import atomic
from phoneval.results import check_format

_RECEIPT = "phoneval-fetch.json"
_RECEIPT_FORMAT = 1


@dataclass(frozen=True)
class CorpusInfo:
    name: str
    title: str
    licence: str
    citation: str
    source: str
    provenance: str | None
    """Who or what wrote the references; None where there are none."""
    published_size: dict[str, int]
    target: list[str]
    classes: list[str]
    unverified: list[str]
    fetchable: bool
    path: str | None
    """Where the bare name leads; None if the corpus is not there."""
    revision: str | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def list_corpora() -> list[CorpusInfo]:
    """Every corpus that has a name, and whether it is on this machine."""
    return [_describe(entry) for entry in CATALOGUE.values()]


def fetch_corpus(name: str) -> CorpusInfo:
    """Download a public corpus to where its bare name leads. Calling again resumes."""
    if name not in CATALOGUE:
        raise unknown_name("corpus", name, CATALOGUE)
    entry, folder = CATALOGUE[name], corpus_folder(name)
    if not folder.is_dir():
        if not entry.fetchable:
            raise InputError(f"phoneval cannot download {name}. {how_to_get(entry)}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{name}.lock")):
            if not folder.is_dir():  # Another process may have fetched it meanwhile.
                _fetch(entry, folder)
    return _describe(entry)


def _fetch(entry: CorpusEntry, folder: Path) -> None:
    """The folder appears only once it is whole."""
    staging = folder.with_name(f".{entry.name}.partial")
    staging.mkdir(exist_ok=True)
    if entry.hub:
        files, revision = download_from_hub(entry.hub, staging)
    else:
        files, revision = _download_from_github(entry, staging)
    _write_receipt(files, source=entry.source, revision=revision)
    files.rename(folder)
    shutil.rmtree(staging)


def _download_from_github(entry: CorpusEntry, staging: Path) -> tuple[Path, str]:
    archive, files = staging / f"{entry.revision}.tar.gz", staging / "files"
    download(f"{entry.source}/archive/{archive.name}", archive)
    shutil.rmtree(files, ignore_errors=True)
    try:
        revision = unpack(archive, files) or str(entry.revision)
        _confirm(entry, files)
    except PhonevalError:
        shutil.rmtree(staging)  # Resuming would only find the same fault.
        raise
    return files, revision


def _confirm(entry: CorpusEntry, files: Path) -> None:
    try:
        load_corpus(f"{entry.name}:{files}")
    except InputError as error:
        raise PhonevalError(f"the download is not {entry.title}: {error}") from None


def _describe(entry: CorpusEntry) -> CorpusInfo:
    folder = corpus_folder(entry.name)
    facts = {"licence": entry.licence, "citation": entry.citation, "source": entry.source}
    unknown = [name for name, value in facts.items() if value == UNVERIFIED]
    return CorpusInfo(
        name=entry.name,
        title=entry.title,
        **facts,
        provenance=str(entry.provenance) if entry.alphabet else None,
        published_size=dict(entry.size),
        target=list(entry.target),
        classes=list(entry.classes),
        unverified=[*unknown, *entry.unverified],
        fetchable=entry.fetchable,
        path=str(folder) if folder.is_dir() else None,
        revision=read_revision(folder),
    )


def _write_receipt(folder: Path, *, source: str, revision: str) -> None:
    receipt = {"format": _RECEIPT_FORMAT, "source": source, "revision": revision}
    with atomic(folder / _RECEIPT) as temporary:
        temporary.write_text(json.dumps(receipt, indent=1) + "\n", encoding="utf-8")


def read_revision(folder: Path) -> str | None:
    """The revision that `data fetch` got, or None if it did not make this folder."""
    path = folder / _RECEIPT
    if not path.is_file():
        return None
    receipt = parse_json(read_text(path), path)
    if not isinstance(receipt, dict):
        raise InputError(f"{path} is damaged. Delete its folder and fetch the corpus again.")
    check_format(receipt.get("format"), _RECEIPT_FORMAT, path)
    return str(receipt.get("revision"))
