"""What every transcript reader returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

from phoneval.columns import SPREADSHEET_ERRORS
from phoneval.errors import InputError
from phoneval.formats.tiers import Tier
from phoneval.phones.checks import PRINTED_DATA_FLAW, is_printed_data
from phoneval.records import Interval

PhonesAndWords = tuple[Tier, Tier | None]
_Value = TypeVar("_Value")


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
    positions: dict[str, Sequence[Interval]] | None = None
    """As `times`, but also where the times are not the boundaries of the labels."""
    is_cut: bool = False
    """Whether the utterances are parts of recordings."""
    sparse: dict[str, tuple[Path, float]] = field(default_factory=dict)
    """By id, each file that labels little of its recording, and the share that it labels."""
    numbered: dict[str, int] = field(default_factory=dict)
    """Where ids count the utterances of a file, how many each file has."""

    @classmethod
    def of_tiers(cls, path: Path, format: str, labels: Mapping[str, PhonesAndWords]) -> Self:
        phones = {key: tier.intervals for key, (tier, _) in labels.items()}
        words = {key: tier.intervals for key, (_, tier) in labels.items() if tier}
        timed = all(tier.timed for tier, _ in labels.values())
        return cls(
            path,
            format,
            {
                key: " ".join(token for each in intervals for token in each.label.split())
                for key, intervals in phones.items()
            },
            times=phones if timed else None,
            word_times=words if timed and words else None,
            positions=phones if all(tier.placed for tier, _ in labels.values()) else None,
        )

    def renamed(self, new_ids: Mapping[str, str]) -> Self:
        def rename(values: Mapping[str, _Value]) -> dict[str, _Value]:
            return {new_ids.get(key, key): value for key, value in values.items()}

        if not new_ids:
            return self
        return replace(
            self,
            texts=rename(self.texts),
            times=self.times and rename(self.times),
            word_times=self.word_times and rename(self.word_times),
            positions=self.positions and rename(self.positions),
            columns={name: rename(values) for name, values in self.columns.items()},
            sparse=rename(self.sparse),
        )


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
        if is_printed_data(text):
            raise InputError(f"{place(index)}: {text[:40]!r} {PRINTED_DATA_FLAW}")
