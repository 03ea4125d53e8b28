"""What every transcript reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phoneval.records import Interval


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
