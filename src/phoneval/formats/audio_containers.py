"""Recordings that lie inside something else: a zip, a Kaldi archive, Parquet, a command."""

from __future__ import annotations

import io
import os
import re
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from phoneval.errors import InputError
from phoneval.formats.audio import AudioFile, EncodedAudio, file_stamp, hash_text, remembered_hash

_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
    OSError,
)
_COMMAND_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s|<"']+)""")


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except _ZIP_ERRORS as error:
        raise InputError(f"cannot read the zip file {path}: {error}") from None


@dataclass(frozen=True)
class ZipMember(EncodedAudio):
    path: Path
    member: str
    start: float | None = None
    end: float | None = None

    def __str__(self) -> str:
        return f"{self.member} in {self.path}"

    def _open(self) -> IO[bytes]:
        with open_zip(self.path) as archive:
            return io.BytesIO(archive.read(self.member))


@dataclass(frozen=True)
class ArkEntry(EncodedAudio):
    """`file.ark:offset`. An archive may hold pickles too, so only audio entries are read."""

    path: Path
    offset: int
    start: float | None = None
    end: float | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.offset}"

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as archive:
            skip, size = self._extent(archive)
            first = self.offset + skip
            available = archive.seek(0, os.SEEK_END) - first
            if size is not None and size > available:
                raise InputError(f"{self} is cut short: the archive ends inside it")
            yield io.BufferedReader(_Window(archive, first, available if size is None else size))

    def _hash(self) -> str:
        with self.path.open("rb") as archive:
            _, size = self._extent(archive)
        if size is not None:
            return super()._hash()
        return hash_text(remembered_hash(AudioFile(self.path), self._stamp()), self.offset)

    def _extent(self, archive: IO[bytes]) -> tuple[int, int | None]:
        """The bytes before the audio, and its size, which a bare FLAC stream does not give."""
        archive.seek(self.offset)
        header = archive.read(16)
        if header.startswith(b"RIFF"):
            return 0, 8 + int.from_bytes(header[4:8], "little")
        if header.startswith(b"AUDIO") and len(header) > 5:
            skip = 6 + header[5]
            return skip, int.from_bytes(header[6:skip], "little")
        if header.startswith(b"fLaC"):
            return 0, None
        raise InputError(f"{self} is not audio: the offset is wrong, or it holds other data")


@dataclass(frozen=True)
class ParquetCell(EncodedAudio):
    """A cell of bytes, or the Hugging Face `{bytes, path}` pair."""

    path: Path
    column: str
    group: int
    row: int
    """Counted from the start of the row group."""
    start: float | None = None
    end: float | None = None

    def __str__(self) -> str:
        return f"the audio of {self.path} (row group {self.group + 1}, row {self.row + 1})"

    def _open(self) -> IO[bytes]:
        cells = _read_row_group(self.path, self.column, self.group, self._stamp())
        cell = cells[self.row].as_py() if self.row < len(cells) else None
        content = cell.get("bytes") if isinstance(cell, dict) else cell
        if not isinstance(content, bytes):
            raise InputError(f"{self} is not embedded in the file")
        return io.BytesIO(content)


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"cannot read the Parquet file {path}: {error}") from None


@lru_cache(maxsize=1)
def _read_row_group(path: Path, column: str, group: int, stamp: object) -> Any:
    with open_parquet(path) as file:
        return file.read_row_group(group, columns=[column], use_threads=False).column(0)


@dataclass(frozen=True)
class CommandOutput(EncodedAudio):
    """What a shell command writes when run in the folder `path`.

    Nothing else tells what a command reads, so its digest is the hash of its output.
    """

    path: Path
    command: str
    start: float | None = None
    end: float | None = None

    def __str__(self) -> str:
        return f"the output of `{self.command}`"

    def _stamp(self) -> object:
        stamps = []
        for word in command_words(self.command):
            with suppress(OSError):
                if (self.path / word).is_file():
                    stamps.append(file_stamp(self.path / word))
        return tuple(stamps) or object()

    def _open(self) -> IO[bytes]:
        is_segment = self.start is not None or self.end is not None
        return io.BytesIO(_run(self.span(None, None), self._stamp() if is_segment else object()))


def command_words(command: str) -> list[str]:
    """Whatever in a shell command could be the path of a file that it reads."""
    return ["".join(word) for word in _COMMAND_WORD.findall(command)]


@lru_cache(maxsize=1)  # A recording's segments follow one another.
def _run(output: CommandOutput, stamp: object) -> bytes:
    # A file, not a pipe, so that the program can go back and complete its header.
    with tempfile.TemporaryFile() as written:
        finished = subprocess.run(
            output.command,
            shell=True,
            cwd=output.path,
            stdin=subprocess.DEVNULL,
            stdout=written,
            stderr=subprocess.PIPE,
        )
        if finished.returncode:
            complaint = finished.stderr.decode(errors="replace").strip()[-200:]
            raise InputError(
                f"`{output.command}` failed with status {finished.returncode}: {complaint}"
            )
        written.seek(0)
        return written.read()


class _Window(io.RawIOBase):
    """`size` bytes of a file from `first` on, as a file of their own."""

    def __init__(self, file: IO[bytes], first: int, size: int) -> None:
        self._file, self._first, self._size, self._position = file, first, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._first + min(self._position, self._size))
        content = self._file.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
