"""Where `data fetch` keeps corpora."""

import json
import os
from pathlib import Path

from phoneval.corpora.catalog import UNVERIFIED, Entry
from phoneval.errors import InputError
from phoneval.formats.results import check_format
from phoneval.formats.text import parse_json, read_text
from phoneval.formats.writing import atomic

_RECEIPT = "phoneval-fetch.json"
_RECEIPT_FORMAT = 1


def corpus_folder(name: str) -> Path:
    home = os.environ.get("PHONEVAL_DATA") or "~/.cache/phoneval/data"
    return Path(home).expanduser().absolute() / name


def write_receipt(folder: Path, *, source: str, revision: str) -> None:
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


def how_to_get(entry: Entry) -> str:
    if entry.fetchable:
        return f"Run `phoneval data fetch {entry.name}`, or name a copy as {entry.name}:PATH"
    where = "the PRiSM authors" if entry.source == UNVERIFIED else entry.source
    return f"Get it from {where}, and name your copy as {entry.name}:PATH"
