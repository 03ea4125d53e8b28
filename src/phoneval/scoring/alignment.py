"""Two sides, encoded and aligned. Every count, view and pattern comes from this one alignment."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from phoneval.errors import InputError
from phoneval.phones.convention import Side
from phoneval.phones.units import Reader
from phoneval.scoring import kernel
from phoneval.scoring.costs import Costs, feature_costs
from phoneval.scoring.encoding import EncodedSide, PhoneIndex
from phoneval.scoring.kernel import DELETION, INSERTION

MOST_PHONES = 100_000
_COUNTED_AT_ONCE = 10_000
"""Utterances. A whole corpus at once would double the peak of memory."""

Item = TypeVar("Item")
Pair = tuple[str | None, str | None]
"""A reference phone and a hypothesis phone; None is the gap."""


class TooLongError(InputError):
    """An utterance has more than MOST_PHONES."""


class CorpusAlignment:
    def __init__(
        self,
        ids: Sequence[str],
        references: list[str],
        hypotheses: list[str],
        reader: Reader,
        names: tuple[str, str] = ("reference", "hypothesis"),
    ) -> None:
        """`names` are what a message calls the two sides."""
        self.index = PhoneIndex(reader)
        self.reference = self._encode(ids, references, "reference", names[0])
        self.hypothesis = self._encode(ids, hypotheses, "hypothesis", names[1])
        self.sides: dict[Side, EncodedSide] = {
            "reference": self.reference,
            "hypothesis": self.hypothesis,
        }
        self.steps, self.offsets, self.edits = kernel.active.align(
            *self._sequences(),
            len(self.index.labels),
            gaps_first=reader.convention.prefers_gaps,
        )

    def _encode(self, ids: Sequence[str], texts: list[str], side: Side, name: str) -> EncodedSide:
        encoded = EncodedSide(texts, side, self.index)
        lengths = np.maximum(encoded.lengths, np.diff(encoded.for_distance[1]))
        longest = int(lengths.argmax())
        refuse_too_long(int(lengths[longest]), f"the {name} of {ids[longest]}")
        return encoded

    def _sequences(self) -> tuple[kernel.Ids, kernel.Offsets, kernel.Ids, kernel.Offsets]:
        reference, hypothesis = self.reference, self.hypothesis
        return reference.phones, reference.offsets, hypothesis.phones, hypothesis.offsets

    @cached_property
    def feature_costs(self) -> Costs:
        return feature_costs(self.index.sounds)

    def count_matrix(self) -> NDArray[np.int64]:
        """A row for each utterance, in the order of the fields of Counts."""
        lengths = self.reference.lengths
        distances = np.zeros_like(lengths)
        if self.index.reader.convention.has_features:
            distances = kernel.active.distance(
                *self.reference.for_distance, *self.hypothesis.for_distance, *self.feature_costs
            )
        return np.column_stack([np.ones_like(lengths), lengths, self.edits, distances])

    def total_cost(self, costs: Costs) -> int:
        return int(kernel.active.distance(*self._sequences(), *costs).sum())

    def steps_of(self, position: int) -> list[int]:
        steps: list[int] = self.steps[self.offsets[position] : self.offsets[position + 1]].tolist()
        return steps

    def pairs(self, position: int) -> list[Pair]:
        labels = self.index.labels
        reference, hypothesis = (
            [labels[id_] for id_ in side.phones[slice(*side.offsets[position : position + 2])]]
            for side in self.sides.values()
        )
        return list(paired(self.steps_of(position), reference, hypothesis))

    @cached_property
    def confusions(self) -> Counter[Pair]:
        """How often each pair was aligned, matches included."""
        names = [*self.index.labels, None]
        cells: Counter[int] = Counter()
        for first in range(0, len(self.edits), _COUNTED_AT_ONCE):
            last = min(first + _COUNTED_AT_ONCE, len(self.edits))
            steps = self.steps[self.offsets[first] : self.offsets[last]]
            rows, columns = np.full((2, len(steps)), len(names) - 1, np.int64)
            for side, numbers, gap in (
                (self.reference, rows, INSERTION),
                (self.hypothesis, columns, DELETION),
            ):
                numbers[steps != gap] = side.phones[side.offsets[first] : side.offsets[last]]
            found, counts = np.unique(rows * len(names) + columns, return_counts=True)
            cells.update(dict(zip(found.tolist(), counts.tolist(), strict=True)))
        return Counter(
            {
                (names[cell // len(names)], names[cell % len(names)]): cells[cell]
                for cell in sorted(cells)
            }
        )


def refuse_too_long(phones: int, what: str) -> None:
    if phones > MOST_PHONES:
        raise TooLongError(
            f"{what} has {phones:,} phones, and the limit is {MOST_PHONES:,} in one utterance. "
            "Split it into shorter ones."
        )


def paired(
    steps: Sequence[int], reference: Sequence[Item], hypothesis: Sequence[Item]
) -> Iterator[tuple[Item | None, Item | None]]:
    left, right = iter(reference), iter(hypothesis)
    for step in steps:
        yield None if step == INSERTION else next(left), None if step == DELETION else next(right)


def align_labels(reference: Sequence[str], hypothesis: Sequence[str]) -> list[int]:
    """The steps that align two short lists of labels."""
    numbers = {label: number for number, label in enumerate({*reference, *hypothesis})}
    left, right = ([[numbers[label] for label in side]] for side in (reference, hypothesis))
    steps, _, _ = kernel.active.align(*kernel.pack(left), *kernel.pack(right), len(numbers))
    return list(map(int, steps))
