"""The transcript formats of NIST's sclite: trn and CTM."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from phoneval.errors import InputError, some, warn
from phoneval.formats.kaldi_text import by_id
from phoneval.formats.text import filled_lines
from phoneval.records import Interval

Channels = Mapping[tuple[str, str], list[Interval]]
"""The labels of each recording and channel."""

_TRN_ID = re.compile(r"\(\s*([^\s()][^()]*)\)$")
# Braces alone prove nothing: in X-SAMPA they are vowels, and `_/` is a tone.
_ALTERNATIVES = re.compile(r"(?<!\S)\{[^{}]*(?<!_)/[^{}]*\}(?!\S)")
_ONE_ALTERNATIVE = "phoneval scores one transcript an utterance, so keep one of them."


def uncommented_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in filled_lines(lines) if not line.startswith(";;"))


def parse_trn(path: Path, lines: Iterable[str]) -> dict[str, str]:
    """Parse `transcript (id)` lines."""
    return by_id(path, (_trn_entry(path, *numbered) for numbered in uncommented_lines(lines)))


def _trn_entry(path: Path, number: int, line: str) -> tuple[int, str, str]:
    ending = _TRN_ID.search(line)
    if not ending:
        raise InputError(f"{path}:{number}: a trn line must end with its id in parentheses.")
    text = line[: ending.start()].rstrip()
    if alternatives := _ALTERNATIVES.search(text):
        raise InputError(
            f"{path}:{number}: {alternatives[0]!r} lists sclite alternatives. {_ONE_ALTERNATIVE}"
        )
    return number, ending[1].strip(), text


def parse_ctm(path: Path, lines: Iterable[str]) -> Channels:
    """Parse `recording channel start duration label [confidence ...]` lines, into time order."""
    channels = defaultdict(list)
    backward_lines = []
    for number, line in uncommented_lines(lines):
        fields = line.split()
        if len(fields) > 4 and fields[4].upper() == "<ALT_BEGIN>":
            raise InputError(f"{path}:{number}: sclite alternatives begin here. {_ONE_ALTERNATIVE}")
        if len(fields) < 5 or not all(map(_is_confidence, fields[5:6])):
            raise InputError(
                f"{path}:{number}: a CTM line is a recording, a channel, a start, a duration, "
                "one label and, if you like, a confidence."
            )
        start, duration = _number(fields[2]), _number(fields[3])
        if not math.isfinite(start + duration):
            raise InputError(
                f"{path}:{number}: {fields[2]!r} and {fields[3]!r} are not a start and a duration "
                "in seconds, such as 1.25 and 0.08."
            )
        if duration < 0:
            backward_lines.append(number)
            duration = 0
        # Rounding makes a label end exactly where the next one starts.
        channels[fields[0], fields[1]].append(
            Interval(start, round(start + duration, 9), fields[4])
        )
    if backward_lines:
        warn(f"{path}: a negative duration is read as zero, on line {some(backward_lines)}")
    for intervals in channels.values():
        intervals.sort(key=lambda interval: interval.start)
    return channels


def recordings_with_channels(channels: Channels) -> set[str]:
    """The recordings that have several channels, each of which is an utterance."""
    counts = Counter(recording for recording, _ in channels)
    return {recording for recording, count in counts.items() if count > 1}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _is_confidence(text: str) -> bool:
    return text.upper() in ("NA", "NAN") or not math.isnan(_number(text))
