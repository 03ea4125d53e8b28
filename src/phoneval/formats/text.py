"""Turning a user's file into text, lines and JSON values."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from phoneval.errors import InputError

_SAVE_AS_UTF8 = 'Save it as UTF-8 text (in Excel, "CSV UTF-8").'
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Lines:
    """A text file's lines, blank ones too, without their ends or byte-order marks.

    The file is read once, since it may be a pipe, and kept as bytes: a list of a million lines
    takes three times the memory.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.data = path.read_bytes()
            self.data.decode()
        except OSError as error:
            raise unreadable(path, error) from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}:{line}: this is not UTF-8 text. The file may be in UTF-16 or a Windows "
                f"encoding, or be compressed or a workbook. {_SAVE_AS_UTF8}"
            ) from None
        if b"\0" in self.data:
            raise InputError(f"{path} holds null bytes, so it is UTF-16 or binary. {_SAVE_AS_UTF8}")

    def __iter__(self) -> Iterator[str]:
        # Joining files with `cat` leaves their byte-order marks at the starts of lines.
        return (line.rstrip("\n").lstrip("\ufeff") for line in self._open())

    def text(self) -> str:
        return self._open().read().replace("\n\ufeff", "\n")

    def first(self) -> str:
        """The first line that is not blank, stripped; or nothing."""
        return next(filled_lines(self), (0, ""))[1]

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig")


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and with every line ending as `\\n`."""
    return Lines(path).text()


def filled_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The number, from 1, and the stripped text of each line that is not blank."""
    for number, line in enumerate(lines, 1):
        if stripped := line.strip():
            yield number, stripped


def parse_json(text: str, path: Path, line: int = 1) -> Any:
    """Parse JSON that starts at `line` of `path`."""
    try:
        value = json.loads(text)
        if _ESCAPED_SURROGATE.search(text):
            # Half of a surrogate pair parses, and then fails wherever it is printed.
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{line + error.lineno - 1}: not valid JSON ({error.msg}, column {error.colno})"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}:{line}: not valid JSON ({error})") from None
    return value


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot read {path}: {error.strerror or error}")
