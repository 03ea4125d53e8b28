"""Praat TextGrids.

praatio writes them, but does not read them here: it drops the sign of a negative time, refuses
older point tiers, and returns part of a file that was cut short as if it were the whole.
"""

import codecs
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from phoneval.errors import InputError
from phoneval.formats.text import unreadable
from phoneval.formats.tier import Tier
from phoneval.formats.writing import explaining_write_errors, write_text
from phoneval.records import Interval

_SAVE_AGAIN = 'Open it in Praat and choose "Save as text file".'
# The long and short forms hold the same values. Anything else, such as `xmin =`, is a comment.
_VALUE = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"(?!\S)|(?P<stray_quote>")|!.*'
    r"|(?<![^\s=])(?P<number>[-+]?(?:[0-9]{1,18}(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]{1,2})?)"
    r"(?!\S)"
)


class _Values:
    """The numbers and quoted texts of a file, taken one at a time."""

    def __init__(self, path: Path, content: str) -> None:
        self._path = path
        self._content = content
        self._matches = (match for match in _VALUE.finditer(content) if match.lastgroup)
        self._next = next(self._matches, None)
        self._position = 0

    def next_kind(self) -> str | None:
        return self._next.lastgroup if self._next else None

    def text(self) -> str:
        return self._take("text").replace('""', '"').strip()

    def number(self) -> float:
        return float(self._take("number"))

    def error(self, problem: str) -> InputError:
        line = self._content.count("\n", 0, self._position) + 1
        return InputError(f"{self._path}:{line}: {problem}")

    def _take(self, kind: str) -> str:
        match = self._next
        if match is None:
            raise self.error("the TextGrid is cut short here.")
        self._position = match.start()
        if match.lastgroup == "stray_quote":
            raise self.error('a label is not closed, or holds a " that should be doubled.')
        if match.lastgroup != kind:
            raise self.error(f"expected a {kind}. A line is missing, or a number is malformed.")
        self._next = next(self._matches, None)
        return match[kind]


def read_textgrid(path: Path) -> list[Tier]:
    """Read a TextGrid in the long or the short text form."""
    content = _decode(path)
    if "chronological" in content[:40]:
        raise InputError(f"{path} is a chronological TextGrid. {_SAVE_AGAIN}")
    if '"TextGrid"' not in content[:200]:
        raise InputError(f'{path} is not a TextGrid: it lacks the line Object class = "TextGrid".')
    values = _Values(path, content)
    _file_type, _object_class = values.text(), values.text()
    _start, _end = values.number(), values.number()
    declared = 0 if "<absent>" in content[:200] else values.number()
    tiers: list[Tier] = []
    while len(tiers) < declared or values.next_kind():
        tiers.append(_read_tier(values))
    return tiers


def _decode(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    if data.startswith(b"ooBinaryFile"):
        raise InputError(f"{path} is a binary TextGrid. {_SAVE_AGAIN}")
    # Praat writes UTF-16 by default, and declares it with a byte-order mark.
    declared = data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-16" if declared else "utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is neither UTF-8 nor UTF-16. {_SAVE_AGAIN} Its text writing settings "
            "should say UTF-8."
        ) from None


def _read_tier(values: _Values) -> Tier:
    tier_class = values.text()
    if tier_class not in ("IntervalTier", "TextTier"):
        raise values.error(f"expected a tier or a time, and found the text {tier_class[:40]!r}.")
    points = tier_class == "TextTier"
    name, _start, _end, declared = values.text(), values.number(), values.number(), values.number()
    entries: list[Interval] = []
    # Reading on past the declared size keeps labels that were added in a text editor.
    while len(entries) < declared or values.next_kind() == "number":
        start = values.number()
        end = start if points else values.number()
        entries.append(Interval(start, end, values.text()))
        if end < start:
            raise values.error(f"{entries[-1].label!r} ends before it starts.")
    labelled = sorted((entry for entry in entries if entry.label), key=lambda entry: entry.start)
    return Tier(name, labelled, timed=not points, points=points)


def write_textgrid(
    path: Path, tiers: Mapping[str, Sequence[Interval]], *, duration: float = 0.0, note: str = ""
) -> None:
    """Write interval tiers by name. The grid lasts `duration`, or until its last label ends.

    `note` becomes a comment, which Praat ignores.
    """
    from praatio.textgrid import IntervalTier, Textgrid
    from praatio.utilities.errors import PraatioException

    end = max([duration, *(each.end for intervals in tiers.values() for each in intervals)])
    grid = Textgrid(0, end)
    try:
        for name, intervals in tiers.items():
            grid.addTier(IntervalTier(name, list(intervals), 0, end), reportingMode="error")
        with explaining_write_errors(path), TemporaryDirectory() as scratch:
            grid.save(str(saved := Path(scratch, "grid")), "long_textgrid", includeBlankSpaces=True)
            text = saved.read_text(encoding="utf-8")
    except PraatioException as error:
        raise InputError(f"cannot write {path}: {' '.join(str(error).split())}") from None
    # Some readers count lines, so the comment joins a line that holds no value.
    write_text(path, text.replace("item []: ", f"item []: ! {note}", 1) if note else text)
