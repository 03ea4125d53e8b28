"""One side of a corpus as phone numbers. Each distinct piece of text is read only once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain

import numpy as np

from phoneval.phones.assembly import Assembled, assemble, is_scored, needs_assembly
from phoneval.phones.convention import Side
from phoneval.phones.prism import PrismReader
from phoneval.phones.reading import rewrites_for
from phoneval.phones.units import Kind, Note, Reader, Reading, Unit
from phoneval.scoring import kernel
from phoneval.scoring.kernel import Ids, Offsets

# Text with a space after every phone has about 1.1 phones between spaces, and English words 3.5.
_PHONES_PER_WORD = 2


class PhoneIndex:
    """Numbers the phones of both sides alike."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.labels: list[str] = []
        self.sounds: list[str] = []
        self.read = cache(reader.read)
        self.number = cache(self._number)
        self._numbers: dict[str, int] = {}

    def _number(self, unit: Unit) -> int:
        label = self.reader.scored_label(unit)
        if label not in self._numbers:
            self._numbers[label] = len(self.labels)
            self.labels.append(label)
            self.sounds.append(unit.sound)
        return self._numbers[label]


class Sightings:
    """How often each note was made, and in which utterance first."""

    def __init__(self) -> None:
        self.counts: dict[Note, int] = defaultdict(int)
        self.firsts: dict[Note, int] = {}

    def add(self, note: Note, count: int, utterance: int) -> None:
        self.counts[note] += count
        self.firsts[note] = min(utterance, self.firsts.get(note, utterance))


class EncodedSide:
    def __init__(self, texts: list[str], side: Side, index: PhoneIndex) -> None:
        self.index = index
        self.reader = reader = index.reader
        self.sightings = Sightings()
        self._rewritten_with: dict[Note, set[int]] = defaultdict(set)
        self._texts = self._rewrite(texts, side)

        ids, offsets, pieces, counts, firsts = self._cut()
        self._readings = list(map(index.read, pieces))
        kinds: dict[Kind, int] = defaultdict(int)
        for reading, count, first in zip(self._readings, counts, firsts, strict=True):
            for note in reading.notes:
                self.sightings.add(note, count, first)
            for unit in reading.units:
                kinds[unit.kind] += count
        units = {unit for reading in self._readings for unit in reading.units}

        if any(needs_assembly(unit, reader) for unit in units):
            self.phones, self.offsets = self._assemble_numbers()
        else:
            self.phones, self.offsets = self._expand(ids, offsets, self._readings)
        self.lengths = np.diff(self.offsets)

        self.for_distance = self.phones, self.offsets
        if isinstance(reader, PrismReader):
            with_tones = list(map(reader.read_for_distance, pieces))
            if with_tones != self._readings:
                self.for_distance = self._expand(ids, offsets, with_tones)

        self.has_silence = kinds[Kind.SILENCE] > 0
        self.has_stress = any(unit.stress for unit in units)
        self.has_tone = any(unit.tone for unit in units)
        self.word_boundary = self._word_boundary(kinds, side)

    def _rewrite(self, texts: list[str], side: Side) -> list[str]:
        rewrites = rewrites_for(self.reader.convention, side)
        if not rewrites:
            return texts
        rewritten = []
        for utterance, text in enumerate(texts):
            notes: list[Note] = []
            for rewrite in rewrites:
                text = rewrite(text, notes)
            rewritten.append(text)
            for note in notes:
                self.sightings.add(note, 1, utterance)
                if note.needs_attention:
                    self._rewritten_with[note].add(utterance)
        return rewritten

    def _cut(self) -> tuple[Ids, Offsets, list[str], list[int], list[int]]:
        return kernel.active.cut(self._texts, self.reader.start, self.reader.step)

    def _expand(self, ids: Ids, offsets: Offsets, readings: list[Reading]) -> tuple[Ids, Offsets]:
        parts = [
            [self.index.number(unit) for unit in reading.units if is_scored(unit, self.reader)]
            for reading in readings
        ]
        return kernel.active.expand(ids, offsets, *kernel.pack(parts))

    def _assemble_numbers(self) -> tuple[Ids, Offsets]:
        return self.numbered(lambda utterance: map(self.index.number, utterance.phones))

    def numbered(self, numbers_of: Callable[[Assembled], Iterator[int]]) -> tuple[Ids, Offsets]:
        """Pack a sequence of numbers for each utterance, without holding them as Python lists."""
        flat, offsets = array("i"), [0]
        for utterance in self.assembled():
            flat.extend(numbers_of(utterance))
            offsets.append(len(flat))
        return np.array(flat, np.int32), np.array(offsets, np.int64)

    def _word_boundary(self, kinds: dict[Kind, int], side: Side) -> Kind | None:
        written_in_ipa = self.reader.convention.alphabet_of(side) in ("ipa", "xsampa")
        tokens = kinds[Kind.SPACE] + np.count_nonzero(self.lengths)
        if written_in_ipa and kinds[Kind.SPACE] and kinds[Kind.PHONE] >= _PHONES_PER_WORD * tokens:
            return Kind.SPACE
        return Kind.WORD_END if kinds[Kind.WORD_END] else None

    def assembled(self) -> Iterator[Assembled]:
        """Each utterance's phones with their stress and tone, its pauses and its boundaries."""
        units = [reading.units for reading in self._readings]
        for pieces in kernel.unpack(*self._cut()[:2]):
            yield assemble(chain.from_iterable(map(units.__getitem__, pieces)), self.reader)

    def words(self, utterance: Assembled) -> list[list[int]]:
        """The positions of each word's phones, for a side whose `word_boundary` is known."""
        ends = utterance.word_ends | utterance.pauses
        if self.word_boundary is Kind.SPACE:
            ends |= utterance.spaces
        words: list[list[int]] = [[]]
        for position, unit in enumerate(utterance.phones):
            if position in ends:
                words.append([])
            if unit.kind is Kind.PHONE:
                words[-1].append(position)
        return [word for word in words if word]

    def utterances_by_note(self) -> dict[Note, list[int]]:
        """Where each note that needs attention was made."""
        found = defaultdict(set, {note: set(where) for note, where in self._rewritten_with.items()})
        notes = [[each for each in read.notes if each.needs_attention] for read in self._readings]
        if any(notes):
            ids, offsets = self._cut()[:2]
            positions = np.flatnonzero(np.array(list(map(bool, notes)))[ids])
            utterances = np.searchsorted(offsets, positions, side="right") - 1
            for piece, utterance in zip(ids[positions].tolist(), utterances.tolist(), strict=True):
                for note in notes[piece]:
                    found[note].add(utterance)
        return {note: sorted(where) for note, where in found.items()}
