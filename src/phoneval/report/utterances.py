"""What the utterance browser reads: each board's alignments, packed, and sampled if too many."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from phoneval.progress import progress
from phoneval.report.boards import Board
from phoneval.report.privacy import without_folders
from phoneval.scoring.alignment import Pair

# Bytes of JSON for all boards together. Packed, they leave room for audio in a 25 MB page.
BUDGET = 20_000_000
WORST_FIRST = 40


class Line(NamedTuple):
    id: str
    position: int
    text: str
    """JSON, as assets/scripts/5_listings.js reads it."""


@dataclass(frozen=True)
class Listing:
    board: Board
    pairs: Sequence[Pair]
    """An alignment is a list of numbers into these."""
    lines: Sequence[Line]
    """Those with the most errors, then the rest shuffled, so that any start is a fair sample."""

    @property
    def size(self) -> int:
        return sum(len(line.text.encode()) for line in self.lines)

    def within(self, budget: int) -> "Listing":
        kept = []
        for line in self.lines:
            if (size := len(line.text.encode())) <= budget:
                budget -= size
                kept.append(line)
            elif len(kept) >= WORST_FIRST:  # Going on would favour short utterances.
                break
        return Listing(self.board, self.pairs, kept)

    def packed(self, clips: Mapping[str, int]) -> str:
        """Gzipped JSON in base64, which no markup in a transcript can break out of."""
        lines = sorted(self.lines, key=lambda line: line.position)
        about = {
            "systems": [entry.name for entry in self.board.entries],
            "total": self.board.summary["utterances"],
            "pairs": self.pairs,
            "clips": [clips.get(line.id) for line in lines],
        }
        text = f"[{_json(about)},[{','.join(line.text for line in lines)}]]"
        return base64.b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()


def list_utterances(boards: Sequence[Board]) -> list[Listing]:
    """A listing for each board. Small ones are whole, and large ones share what is left."""
    listings = [_listing(board).within(BUDGET) for board in boards]
    left = BUDGET
    for done, number in enumerate(sorted(range(len(boards)), key=lambda n: listings[n].size)):
        listings[number] = listings[number].within(left // (len(boards) - done))
        left -= listings[number].size
    return listings


def _listing(board: Board) -> Listing:
    if board.entries[0].tally is None:
        return Listing(board, [], [])
    numbers: dict[Pair, int] = defaultdict(count().__next__)
    utterances: dict[str, list[Any]] = {}
    errors: dict[str, int] = defaultdict(int)
    total = board.summary["utterances"] * len(board.entries)
    with progress(f"Reading {board.title}", total) as advance:
        for entry in board.entries:
            failed = entry.summary.get("failed", {})
            for row in entry.saved.rows():
                if row["id"] not in utterances:
                    utterances[row["id"]] = _about(row)
                errors[row["id"]] += row["errors"]
                utterances[row["id"]].append(
                    [
                        None if row["id"] in failed else row["hypothesis"],
                        [numbers[said, heard] for said, heard in row["alignment"]],
                        row["errors"],
                        row["reference_phones"],
                        row["feature_cost"],
                    ]
                )
                advance(1)
    lines = [Line(id_, n, _json(each)) for n, (id_, each) in enumerate(utterances.items())]
    worst = np.argsort([-each for each in errors.values()], kind="stable")[:WORST_FIRST]
    shuffled = np.random.RandomState(0).permutation(len(lines))
    order = dict.fromkeys([*worst.tolist(), *shuffled.tolist()])
    return Listing(board, list(numbers), [lines[position] for position in order])


def _about(row: Mapping[str, Any]) -> list[Any]:
    labels = [row["id"], row["columns"].get("language"), row["columns"].get("speaker")]
    shown = [None if each in (None, "") else without_folders(str(each)) for each in labels]
    return [*shown, row["reference"]]


_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
