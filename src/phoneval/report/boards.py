"""Scores, gathered into boards: those of one board, and no others, may be ranked together."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from phoneval.errors import InputError
from phoneval.formats.results import SavedResult
from phoneval.formats.scoring.saving import load_tally
from phoneval.report.names import distinct, system_names
from phoneval.scoring.compare import compare_scores
from phoneval.scoring.tally import METRICS, Tally

_AUDIO_COLUMNS = ("audio", "start", "end", "duration")


@dataclass(frozen=True)
class Entry:
    """One system's score."""

    name: str
    saved: SavedResult
    tally: Tally | None
    """None where the file of its utterances is missing or damaged."""

    @property
    def summary(self) -> Mapping[str, Any]:
        return self.saved.summary

    @property
    def groups(self) -> dict[str, dict[str, Any]]:
        """Counts by language, by speaker and by whatever else the score was broken down."""
        columns = dict(self.summary["by"])
        if self.tally and "speaker" in self.tally.columns:
            speakers = self.tally.by("speaker")
            columns["speaker"] = {name: counts.to_dict() for name, counts in speakers.items()}
        return {column: groups for column, groups in columns.items() if len(groups) > 1}


@dataclass(frozen=True)
class Board:
    title: str
    entries: Sequence[Entry]
    """The best first."""

    @property
    def summary(self) -> Mapping[str, Any]:
        """For what all entries share. A run knows more of its corpus than a score of text does."""
        return min(self.entries, key=lambda each: each.saved.kind != "run").summary

    @property
    def coarsest(self) -> Entry:
        """The entry with the fewest units to resample. Scores of text may know no speakers."""
        grouped = [each for each in self.entries if each.summary["interval"]["unit"] != "utterance"]
        return min(grouped or self.entries, key=lambda each: each.summary["interval"]["units"])

    @property
    def metric(self) -> str:
        return _main_metric(self.summary)

    @property
    def metrics(self) -> list[str]:
        return [metric for metric in reversed(METRICS) if self.summary[metric] is not None]

    @cached_property
    def differences(self) -> list[dict[str, Any]]:
        """Paired tests, resampled as the coarsest of the saved intervals was."""
        tallies = {each.name: copy.copy(each.tally) for each in self.entries if each.tally}
        if len(tallies) < 2:
            return []
        interval, columns = self.coarsest.summary["interval"], tallies[self.coarsest.name].columns
        for tally in tallies.values():
            tally.columns = columns.for_ids(tally.ids)
        return compare_scores(
            tallies,
            resample_by=interval["unit"],
            resamples=interval["resamples"],
            seed=interval["seed"],
        ).differences

    def ties(self, entry: Entry, metric: str) -> list[str]:
        """The systems that do not differ significantly from this one."""
        return [
            pair["b"] if pair["a"] == entry.name else pair["a"]
            for pair in self.differences
            if entry.name in (pair["a"], pair["b"])
            and not (pair[metric] and pair[metric]["significant"])
        ]

    def rank(self, entry: Entry) -> int:
        """One more than the number of systems that are significantly better."""
        ahead = {each.name for each in self.entries[: self.entries.index(entry)]}
        return 1 + len(ahead - set(self.ties(entry, self.metric)))


def gather_boards(scores: Sequence[SavedResult]) -> list[Board]:
    groups: list[list[Entry]] = []
    # Runs go first: they know their audio, and a score of text files may join any of them.
    for saved in sorted(scores, key=lambda each: each.kind != "run"):
        entry = Entry("", saved, _tally(saved))
        home = next((group for group in groups if _comparable(group[0], entry)), None)
        if home is None:
            groups.append([entry])
        else:
            home.append(entry)
    groups.sort(key=lambda group: (-len(group), group[0].summary["corpus"]))
    return list(map(_board, _titles([group[0].summary for group in groups]), groups))


def convention_of(summary: Mapping[str, Any]) -> dict[str, str]:
    """The parts of a signature, by name."""
    return dict(part.partition(":")[::2] for part in summary["signature"].split("|"))


def recordings_of(summary: Mapping[str, Any]) -> tuple[str | None, ...]:
    """What names a result's audio. A noisy copy has the same ids, but is another test."""
    source = summary["data"]
    return (
        summary["corpus"],
        source.get("data"),
        *map(source.get("columns", {}).get, _AUDIO_COLUMNS),
    )


def part_of_corpus(summary: Mapping[str, Any]) -> list[str]:
    """Any split and column of audio that were chosen, in words."""
    source = summary.get("data", {})
    split, audio = source.get("split"), source.get("columns", {}).get("audio")
    return [*[f"{split} split"] * bool(split), *[f"audio from {audio}"] * bool(audio)]


def _main_metric(summary: Mapping[str, Any]) -> str:
    return "per" if summary["pfer"] is None else "pfer"


def _tally(saved: SavedResult) -> Tally | None:
    try:
        tally = load_tally(saved)
    except InputError:
        return None
    # A run that was killed between writing its two files leaves new rows with an old summary.
    totals = tally.totals.to_dict()
    return tally if all(saved.summary[key] == totals[key] for key in totals) else None


def _comparable(first: Entry, other: Entry) -> bool:
    if first.tally is None or other.tally is None:
        return False
    if len({recordings_of(each.summary) for each in (first, other) if "data" in each.summary}) > 1:
        return False
    try:
        compare_scores({"first": first.tally, "other": other.tally}, resamples=1)
    except InputError:
        return False
    return True


def _board(title: str, entries: Sequence[Entry]) -> Board:
    metric = _main_metric(entries[0].summary)
    names = system_names([each.summary for each in entries])
    named = [Entry(name, each.saved, each.tally) for name, each in zip(names, entries, strict=True)]
    return Board(title, sorted(named, key=lambda each: each.summary[metric] or 0))


def _titles(summaries: Sequence[Mapping[str, Any]]) -> list[str]:
    """The corpus's name, and whatever tells its boards apart."""
    boards = Counter(each["corpus"] for each in summaries)

    def title(summary: Mapping[str, Any]) -> str:
        corpus, convention = str(summary["corpus"]), convention_of(summary)["convention"]
        if boards[corpus] == 1:
            return corpus
        details = [*part_of_corpus(summary), f"{summary['utterances']:,} utterances", convention]
        return f"{corpus} ({', '.join(details)})"

    return distinct(map(title, summaries))
