"""What every transcript reader returns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phoneval.columns import SPREADSHEET_ERRORS
from phoneval.errors import InputError
from phoneval.records import Interval

# In X-SAMPA `[`, `{` and `"` can open a transcript, so only a whole item or key counts.
_PRINTED_DATA = re.compile(r"""[\[(]+(['"])[^'"]*\1\]?,? \[?['"]|\[?\{(['"])\w+\2: """)


@dataclass(frozen=True)
class Transcripts:
    """The utterances of one file, folder or table column, by id and in file order."""

    path: Path
    format: str
    texts: dict[str, str]
    times: dict[str, Sequence[Interval]] | None = None
    word_times: dict[str, Sequence[Interval]] | None = None
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """A table's other columns, by lower-case name and then by id."""
    alphabet: str | None = None
    """The alphabet that the format implies, if any."""


def joined_labels(intervals_by_id: Mapping[str, Sequence[Interval]]) -> dict[str, str]:
    return {
        key: " ".join(token for interval in intervals for token in interval.label.split())
        for key, intervals in intervals_by_id.items()
    }


def refuse_non_transcripts(texts: Iterable[str], place: Callable[[int], str]) -> None:
    """Refuse what a program left in place of a transcript. `place` names a text by its index."""
    for index, text in enumerate(texts):
        if not text.startswith(("#", "[", "(", "{")):
            continue
        if text in SPREADSHEET_ERRORS:
            raise InputError(
                f"{place(index)}: {text} is a spreadsheet's error. Format the column as text and "
                "enter the transcript again, or leave the cell empty."
            )
        if _PRINTED_DATA.match(text):
            raise InputError(
                f"{place(index)}: {text[:40]!r} is a printed list or object, not a transcript. "
                "Join its phones with spaces."
            )
