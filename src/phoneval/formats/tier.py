"""One layer of an annotation file."""

from collections.abc import Sequence
from dataclasses import dataclass

from phoneval.records import Interval


@dataclass(frozen=True, slots=True)
class Tier:
    name: str
    intervals: Sequence[Interval]
    """In time order, without those whose label is empty."""
    timed: bool = True
    """False where the labels have an order but no spans of their own."""
    points: bool = False
    """A Praat point tier, whose labels mark instants."""

    @property
    def kind(self) -> str:
        """The name in lower case, less its speaker."""
        return self._kind_and_speaker()[0].strip().lower()

    @property
    def speaker(self) -> str:
        return self._kind_and_speaker()[1].strip()

    def _kind_and_speaker(self) -> tuple[str, str]:
        # ELAN users write `ph@Ana`, and the Montreal Forced Aligner `Ana - phones`.
        if "@" in self.name:
            kind, _, speaker = self.name.partition("@")
        else:
            speaker, _, kind = self.name.rpartition(" - ")
        return kind, speaker
