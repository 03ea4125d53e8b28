"""The kernel in Python, for installs with no C compiler. `_kernel.pyx` gives the same results.

A corpus of sequences is one flat array, and offsets that say where each sequence starts.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]
Alignments = tuple[NDArray[np.uint8], Offsets, NDArray[np.int64]]

MATCH, SUBSTITUTION, DELETION, INSERTION = range(4)
EITHER, VOWEL, CONSONANT = range(3)
_VOWEL_WITH_CONSONANT = 1 << 24  # More than the features of any utterance can cost.


def pack_arrays(sequences: Iterable[Iterable[int]]) -> tuple[array[int], array[int]]:
    """Python's own arrays, which are quicker to make than NumPy's when there is one sequence."""
    flat, offsets = array("i"), array("q", [0])
    for sequence in sequences:
        flat.extend(sequence)
        offsets.append(len(flat))
    return flat, offsets


def pack(sequences: Iterable[Iterable[int]]) -> tuple[Ids, Offsets]:
    return as_numpy(*pack_arrays(sequences))


def as_numpy(flat: array[int], offsets: array[int]) -> tuple[Ids, Offsets]:
    return np.frombuffer(flat, np.int32), np.frombuffer(offsets, np.int64)


def unpack(flat: NDArray[Any] | array[int], offsets: Offsets | array[int]) -> Iterator[list[int]]:
    return (flat[start:end].tolist() for start, end in pairwise(offsets.tolist()))


class Scanner:
    """Cuts texts into pieces with a state machine, and asks for each distinct piece only once.

    `describe` gives a piece's number, phones and flags.
    """

    def __init__(
        self,
        start: Hashable,
        step: Callable[[Any, str], tuple[bool, Hashable]],
        describe: Callable[[str], tuple[int, list[int], int]],
    ) -> None:
        self._start, self._step, self._describe = start, cache(step), cache(describe)

    def __len__(self) -> int:
        """How much it has learnt."""
        return self._step.cache_info().currsize + self._describe.cache_info().currsize

    def scan(
        self, texts: list[str]
    ) -> tuple[array[int], array[int], array[int], array[int], int, int]:
        """The texts as pieces, and as phones; all their flags; the most phones in one text."""
        described = [list(map(self._describe, self._cut(text))) for text in texts]
        phones = [[phone for _, each, _ in pieces for phone in each] for pieces in described]
        flags = 0
        for each in {piece[2] for pieces in described for piece in pieces}:
            flags |= each
        numbers = pack_arrays([piece[0] for piece in pieces] for pieces in described)
        return *numbers, *pack_arrays(phones), flags, max(map(len, phones), default=0)

    def _cut(self, text: str) -> list[str]:
        state, cuts = self._start, [0]
        for position, character in enumerate(text):
            is_cut, state = self._step(state, character)
            if is_cut and position:
                cuts.append(position)
        return [text[left:right] for left, right in pairwise([*cuts, len(text)]) if text]


def count(
    ids: array[int], offsets: array[int], flags: array[int], wanted: int
) -> list[tuple[int, int, int]]:
    """Each id that has a wanted flag, in order of appearance, with its count and first sequence."""
    counts = Counter(ids)
    firsts: dict[int, int] = {}
    for index, sequence in enumerate(unpack(ids, offsets)):
        for id_ in sequence:
            firsts.setdefault(id_, index)
    return [(id_, counts[id_], first) for id_, first in firsts.items() if flags[id_] & wanted]


def align(
    refs: Ids,
    ref_offsets: Offsets,
    hyps: Ids,
    hyp_offsets: Offsets,
    symbols: int,
    gaps_first: bool = False,
) -> Alignments:
    """Each pair's steps, and its substitutions, deletions and insertions.

    Traced from the end; ties go to a match, a substitution, a deletion, then an insertion. With
    `gaps_first` they go the other way round, as in Kaldi.
    """
    pairs = _pairs(refs, ref_offsets, hyps, hyp_offsets)
    return _packed_paths([_trace(ref, hyp, gaps_first) for ref, hyp in pairs])


def _pairs(*sequences: Any) -> Iterator[tuple[list[int], list[int]]]:
    return zip(unpack(*sequences[:2]), unpack(*sequences[2:]), strict=True)


def _packed_paths(paths: list[list[int]]) -> Alignments:
    edits = [[path.count(step) for step in (SUBSTITUTION, DELETION, INSERTION)] for path in paths]
    steps, offsets = pack(paths)
    return steps.astype(np.uint8), offsets, np.array(edits, np.int64).reshape(-1, 3)


def _sweep(ref: list[int], hyp: list[int]) -> list[tuple[int, int, int]]:
    """Myers' bit-parallel edit distance, with one bit for each reference phone.

    For each column, the rows whose distance equals that of the cell up and to the left; is one
    more than that of the cell above; and is one more than that of the cell to the left.
    """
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
    return columns


def _trace(ref: list[int], hyp: list[int], gaps_first: bool = False) -> list[int]:
    columns = _sweep(ref, hyp)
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


class CostModel(NamedTuple):
    """Costs go by a phone's class, and equal phones cost nothing."""

    classes: Ids
    substitutions: Ids
    deletions: Ids
    insertions: Ids


def measure(
    refs: array[int],
    ref_offsets: array[int],
    hyps: array[int],
    hyp_offsets: array[int],
    symbols: int,
    model: CostModel | None,
) -> tuple[array[int], array[int], int, int]:
    """Each pair's edit distance, its least cost (0 with no model), and the sums of the two."""
    edits, costs = array("q"), array("q")
    for ref, hyp in _pairs(refs, ref_offsets, hyps, hyp_offsets):
        edits.append(sum(step != MATCH for step in _trace(ref, hyp)))
        costs.append(0 if model is None else _least_cost(ref, hyp, model))
    return edits, costs, sum(edits), sum(costs)


def distance(
    refs: Ids, ref_offsets: Offsets, hyps: Ids, hyp_offsets: Offsets, *costs: Ids
) -> NDArray[np.int64]:
    """Each pair's least cost. `costs` are the fields of a CostModel."""
    pairs = _pairs(refs, ref_offsets, hyps, hyp_offsets)
    return np.array([_least_cost(ref, hyp, CostModel(*costs)) for ref, hyp in pairs], np.int64)


def _least_cost(
    ref: list[int], listed: list[int], model: CostModel, weights: tuple[int, int, int] = (1, 1, 1)
) -> int:
    """`weights` multiply the costs of substitutions, deletions and insertions."""
    hyp = np.array(listed, np.int32)
    classes = model.classes[hyp]
    number = np.int64 if max(weights) < 1 << 36 else object
    inserted = np.cumsum([0, *model.insertions[classes]]).astype(number) * weights[2]
    row = inserted
    for phone in ref:
        said = model.classes[phone]
        best = row + int(model.deletions[said]) * weights[1]
        swaps = (model.substitutions[said, classes] * (hyp != phone)).astype(number) * weights[0]
        best[1:] = np.minimum(best[1:], row[:-1] + swaps)
        row = np.minimum.accumulate(best - inserted) + inserted
    return int(row[-1])


def cost_parts(
    refs: Ids,
    ref_offsets: Offsets,
    hyps: Ids,
    hyp_offsets: Offsets,
    model: CostModel,
    least_costs: NDArray[np.int64],
) -> tuple[int, int, int]:
    """What the cheapest paths spend on substitutions, deletions and insertions, in all.

    Among a pair's cheapest paths, it takes the one that spends least on deletions, and then on
    insertions.
    """
    deleted = inserted = 0
    pairs = _pairs(refs, ref_offsets, hyps, hyp_offsets)
    for (ref, hyp), cost in zip(pairs, least_costs.tolist(), strict=True):
        # In this base, a path's digits are its cost, its deletions' and its insertions'.
        base = cost + 1
        digits = _least_cost(ref, hyp, model, (base**2, base**2 + base, base**2 + 1))
        deleted += digits // base % base
        inserted += digits % base
    return int(least_costs.sum()) - deleted - inserted, deleted, inserted


def align_phonetically(
    refs: Ids,
    ref_offsets: Offsets,
    hyps: Ids,
    hyp_offsets: Offsets,
    model: CostModel,
    kinds: NDArray[np.uint8],
) -> Alignments:
    """As `align`, but ties go first to the fewest vowel-consonant pairs, then to the least cost.

    `kinds` says whether each phone is a VOWEL, a CONSONANT or EITHER.
    """
    pairs = _pairs(refs, ref_offsets, hyps, hyp_offsets)
    return _packed_paths(
        [_phonetic_trace(ref[::-1], hyp[::-1], model, kinds) for ref, hyp in pairs]
    )


def _phonetic_trace(
    ref: list[int], hyp: list[int], model: CostModel, kinds: NDArray[np.uint8]
) -> list[int]:
    """Both sides come reversed, so the sweep shows which steps keep a path shortest."""
    columns = _sweep(ref, hyp)
    # For each row, the cost of each cell on a shortest path, and the step into it.
    best: list[dict[int, tuple[int, int]]] = [{} for _ in range(len(ref) + 1)]
    best[-1][len(hyp)] = 0, MATCH

    def steps_from(i: int, j: int) -> Iterator[tuple[int, int]]:
        level, rising, gains = (rows >> (i - 1) & 1 for rows in columns[j]) if i else (0, 0, j)
        if gains:
            yield INSERTION, model.insertions[model.classes[hyp[j - 1]]]
        if rising:
            yield DELETION, model.deletions[model.classes[ref[i - 1]]]
        if i and j and ref[i - 1] == hyp[j - 1]:
            yield MATCH, 0
        elif i and j and not level:
            said, heard = ref[i - 1], hyp[j - 1]
            cost = model.substitutions[model.classes[said], model.classes[heard]]
            is_mixed = {kinds[said], kinds[heard]} == {VOWEL, CONSONANT}
            yield SUBSTITUTION, cost + is_mixed * _VOWEL_WITH_CONSONANT

    for i in range(len(ref), -1, -1):
        j, low = max(best[i]), min(best[i])
        while j >= low or j in best[i]:
            for step, cost in steps_from(i, j) if j in best[i] else ():
                row, column = best[i - (step != INSERTION)], j - (step != DELETION)
                offer = best[i][j][0] + int(cost), step
                row[column] = min(row.get(column, offer), offer)
            j -= 1

    path = []
    i = j = 0
    while i < len(ref) or j < len(hyp):
        path.append(best[i][j][1])
        i, j = i + (path[-1] != INSERTION), j + (path[-1] != DELETION)
    return path[::-1]
