"""The kernel in Python, for installs with no C compiler. `_kernel.pyx` gives the same results.

A corpus of sequences is one flat array, and offsets that say where each sequence starts.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]

MATCH, SUBSTITUTION, DELETION, INSERTION = range(4)


def pack(sequences: list[list[int]]) -> tuple[Ids, Offsets]:
    flat = np.array([item for sequence in sequences for item in sequence], np.int32)
    return flat, np.cumsum([0, *map(len, sequences)], dtype=np.int64)


def unpack(flat: NDArray[Any], offsets: Offsets) -> Iterator[list[int]]:
    return (flat[start:end].tolist() for start, end in pairwise(offsets.tolist()))


def cut(
    texts: list[str], start: Hashable, step: Callable[[Any, str], tuple[bool, Hashable]]
) -> tuple[Ids, Offsets, list[str], list[int], list[int]]:
    """Cut texts into pieces with a state machine.

    Returns each text as piece numbers; then each piece's text, count and first text.
    """
    remembered_step = cache(step)
    numbers: dict[str, int] = {}
    firsts: dict[int, int] = {}
    sequences = []
    for index, text in enumerate(texts):
        state, cuts = start, [0]
        for position, character in enumerate(text):
            is_cut, state = remembered_step(state, character)
            if is_cut and position:
                cuts.append(position)
        pieces = [text[left:right] for left, right in pairwise([*cuts, len(text)]) if text]
        sequences.append([numbers.setdefault(piece, len(numbers)) for piece in pieces])
        for number in sequences[-1]:
            firsts.setdefault(number, index)
    ids, offsets = pack(sequences)
    return ids, offsets, list(numbers), np.bincount(ids).tolist(), list(firsts.values())


def expand(ids: Ids, offsets: Offsets, parts: Ids, part_offsets: Offsets) -> tuple[Ids, Offsets]:
    """Replace each piece number by that piece's sequence of phones."""
    phones = list(unpack(parts, part_offsets))
    return pack([[each for id_ in text for each in phones[id_]] for text in unpack(ids, offsets)])


def align(
    refs: Ids,
    ref_offsets: Offsets,
    hyps: Ids,
    hyp_offsets: Offsets,
    symbols: int,
    gaps_first: bool = False,
) -> tuple[NDArray[np.uint8], Offsets, NDArray[np.int64]]:
    """Each pair's steps, and its substitutions, deletions and insertions.

    Traced from the end; ties go to a match, a substitution, a deletion, then an insertion. With
    `gaps_first` they go the other way round, as in Kaldi.
    """
    pairs = zip(unpack(refs, ref_offsets), unpack(hyps, hyp_offsets), strict=True)
    paths = [_trace(ref, hyp, gaps_first) for ref, hyp in pairs]
    edits = [[path.count(step) for step in (SUBSTITUTION, DELETION, INSERTION)] for path in paths]
    steps, offsets = pack(paths)
    return steps.astype(np.uint8), offsets, np.array(edits, np.int64).reshape(-1, 3)


def _trace(ref: list[int], hyp: list[int], gaps_first: bool) -> list[int]:
    """Myers' bit-parallel edit distance, with one bit for each reference phone."""
    rows_of: dict[int, int] = {}
    for row, phone in enumerate(ref):
        rows_of[phone] = rows_of.get(phone, 0) | 1 << row
    every_row = (1 << len(ref)) - 1
    rising, falling, columns = every_row, 0, [(0, every_row, 0)]
    for phone in hyp:
        equal = rows_of.get(phone, 0)
        level = ((((equal & rising) + rising) ^ rising) | equal | falling) & every_row
        gains = (falling | ~(level | rising)) << 1 | 1
        rising = ((rising & level) << 1 | ~(level | gains)) & every_row
        falling = gains & level
        columns.append((level, rising, gains >> 1 & every_row))

    path = []
    i, j = len(ref), len(hyp)
    while i:
        level, rising, gains = (rows >> (i - 1) & 1 for rows in columns[j])
        if gaps_first and (gains or rising):
            path.append(INSERTION if gains else DELETION)
        elif j and ref[i - 1] == hyp[j - 1]:
            path.append(MATCH)
        elif j and not level:
            path.append(SUBSTITUTION)
        else:
            path.append(DELETION if rising else INSERTION)
        i, j = i - (path[-1] != INSERTION), j - (path[-1] != DELETION)
    return [INSERTION] * j + path[::-1]


def distance(
    refs: Ids,
    ref_offsets: Offsets,
    hyps: Ids,
    hyp_offsets: Offsets,
    classes: Ids,
    substitutions: Ids,
    deletions: Ids,
    insertions: Ids,
) -> NDArray[np.int64]:
    """Each pair's least edit cost. Costs go by a phone's class, and equal phones cost nothing."""
    totals = []
    for ref, listed in zip(unpack(refs, ref_offsets), unpack(hyps, hyp_offsets), strict=True):
        hyp = np.array(listed, np.int32)
        inserted = np.cumsum([0, *insertions[classes[hyp]]], dtype=np.int64)
        row = inserted
        for phone in ref:
            best = row + deletions[classes[phone]]
            swaps = substitutions[classes[phone], classes[hyp]] * (hyp != phone)
            best[1:] = np.minimum(best[1:], row[:-1] + swaps)
            row = np.minimum.accumulate(best - inserted) + inserted
        totals.append(row[-1])
    return np.array(totals, np.int64)
