"""How many removed phones a transcript has at their places all the same."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phoneval.scoring import kernel

_CHANCE_DRAWS = 20


class Phone(NamedTuple):
    label: str
    removed: bool


class Gaps:
    """Each utterance's whole reference, with the removed phones marked.

    A transcript is aligned with it at the least number of errors, where leaving out a removed
    phone is no error. Of such alignments, one that matches the most removed phones counts. So a
    transcript of just the audible phones restores none, however phones repeat, and the whole
    reference restores all.
    """

    def __init__(self, references: Sequence[Sequence[Phone]]) -> None:
        labels = dict.fromkeys(phone.label for phones in references for phone in phones)
        # A phone is an even number, and the next odd one where it was removed. 0 is any other.
        self._numbers = {label: 2 * number for number, label in enumerate(labels, 1)}
        self._phones, self._offsets = kernel.pack(
            [[self._numbers[label] + removed for label, removed in each] for each in references]
        )
        self.removed = np.array([sum(phone.removed for phone in each) for each in references])

        # An error outweighs all restorations, so a cost's remainder counts the phones not restored.
        self._error = int(self.removed.max()) + 1
        classes = np.arange(2 * len(labels) + 2, dtype=np.int32)
        is_removed = classes % 2
        differ = classes[:, None] // 2 != classes // 2
        self._costs = (
            classes,
            (differ * (self._error + is_removed[:, None])).astype(np.int32),
            np.where(is_removed, 1, self._error).astype(np.int32),
            np.full_like(classes, self._error),
        )

    def restored(self, transcripts: Sequence[Sequence[str]]) -> NDArray[np.int64]:
        """A count for each utterance."""
        return self._count(self._phones, self._pack(transcripts))

    def restored_by_chance(self, transcripts: Sequence[Sequence[str]]) -> float:
        """The total if each removed phone had been another, drawn from the corpus's phones."""
        packed, random = self._pack(transcripts), np.random.RandomState(0)
        is_removed = self._phones % 2 == 1
        total = 0
        for _ in range(_CHANCE_DRAWS):
            others = self._phones.copy()
            others[is_removed] = random.choice(self._phones, is_removed.sum()) | 1
            total += int(self._count(others, packed).sum())
        return total / _CHANCE_DRAWS

    def _pack(self, transcripts: Sequence[Sequence[str]]) -> tuple[kernel.Ids, kernel.Offsets]:
        return kernel.pack(
            [[self._numbers.get(phone, 0) for phone in each] for each in transcripts]
        )

    def _count(
        self, phones: kernel.Ids, transcripts: tuple[kernel.Ids, kernel.Offsets]
    ) -> NDArray[np.int64]:
        costs = kernel.active.distance(phones, self._offsets, *transcripts, *self._costs)
        return np.asarray(self.removed - costs % self._error)
