"""The error rate over words, where a word is right only if all its phones are."""

from collections.abc import Iterator
from functools import partial

from phoneval.phones.assembly import Assembled
from phoneval.scoring import kernel
from phoneval.scoring.alignment import CorpusAlignment
from phoneval.scoring.counts import percent
from phoneval.scoring.encoding import EncodedSide


def word_error_rate(aligned: CorpusAlignment) -> float | None:
    if not all(side.word_boundary for side in aligned.sides.values()):
        return None
    numbers: dict[tuple[int, ...], int] = {}

    def word_numbers(side: EncodedSide, utterance: Assembled) -> Iterator[int]:
        phones = list(map(aligned.index.number, utterance.phones))
        for word in side.words(utterance):
            yield numbers.setdefault(tuple(phones[word[0] : word[-1] + 1]), len(numbers))

    reference, hypothesis = (
        side.numbered(partial(word_numbers, side)) for side in aligned.sides.values()
    )
    edits = kernel.active.align(*reference, *hypothesis, len(numbers))[2]
    return percent(int(edits.sum()), len(reference[0]))
