"""Telling a system's drafts from annotations that a person has made or checked."""

from collections.abc import Iterable
from pathlib import Path

from phoneval.errors import counted, some, warn
from phoneval.formats.writing import SEAL, own_head

_DRAFT = "Draft by phoneval."
DRAFT_NOTE = f"{_DRAFT} {SEAL}"
"""Every draft holds this text, so it is known wherever it is copied, until someone edits it."""


def is_draft(path: Path) -> bool:
    return _DRAFT.encode() in own_head(path)


def warn_of_drafts(references: Iterable[Path]) -> None:
    """Call this with the files that references are read from."""
    if drafts := [path for path in references if is_draft(path)]:
        warn(
            f"the references include {counted(len(drafts), 'draft')} that phoneval wrote and "
            f"nobody has edited: {some(drafts, 3)}. A score against a draft measures agreement "
            "with a system, not accuracy."
        )
