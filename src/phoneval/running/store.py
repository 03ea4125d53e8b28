"""What a system has made of each input, kept under `OUT/store`. docs/store.md has the format."""

import hashlib
import json
import math
import re
import sys
import time
import uuid
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout
from numpy.typing import NDArray

from phoneval.errors import InputError
from phoneval.formats.results import check_format
from phoneval.formats.writing import atomic, explaining_write_errors
from phoneval.records import Interval, Outcome, Prediction

STORE_FORMAT = 1
_OUTCOMES = get_args(Outcome)


def fingerprint(content: object) -> str:
    """128 bits of the SHA-256 of JSON-ready `content`."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-")


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of the store."""

    key: str
    prediction: Prediction
    inference_seconds: float = 0.0
    audio_seconds: float = 0.0

    @classmethod
    def failure(cls, key: str, error: str) -> "Entry":
        printable = error.encode(errors="backslashreplace").decode()
        return cls(key, Prediction(outcome="failed", error=printable))

    @property
    def failed(self) -> bool:
        return self.prediction.outcome == "failed"

    def to_line(self) -> bytes:
        prediction = self.prediction
        times = None if prediction.times is None else _intervals(prediction.times)
        fields = {
            "key": self.key,
            "text": prediction.text,
            "outcome": prediction.outcome,
            "times": times,
            "error": prediction.error,
            "details": dict(prediction.details),
            "inference_seconds": round(self.inference_seconds, 6),
            "audio_seconds": self.audio_seconds,
        }
        return json.dumps(fields, ensure_ascii=False, allow_nan=False).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> "Entry | None":
        """None for a line that is torn or damaged: its clip is simply done again."""
        try:
            fields = json.loads(line)
            prediction = Prediction(
                _text(fields["text"]),
                None if fields["times"] is None else _intervals(fields["times"]),
                _OUTCOMES[_OUTCOMES.index(fields["outcome"])],
                None if fields["error"] is None else _text(fields["error"]),
                dict(fields["details"]),
            )
            seconds = _seconds(fields["inference_seconds"]), _seconds(fields["audio_seconds"])
            return cls(_text(fields["key"]), prediction, *seconds)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            return None


def _intervals(rows: Iterable[Any]) -> list[Interval]:
    return [Interval(_seconds(start), _seconds(end), _text(label)) for start, end, label in rows]


def _seconds(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a time")
    return float(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r:.80} is not text")
    return value


class Store:
    """The folder for one system and one request: transcripts, one prompt, or one layer."""

    def __init__(self, out: Path, about: Mapping[str, Any]) -> None:
        self._about = about
        name = f"{slug(about['system'])}-{about['gives']}-{fingerprint(about)[:20]}"
        self.folder = out / "store" / name
        self._about_path = self.folder / "about.json"
        # No other writer shares this file, since appends over a network are not atomic.
        started = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self._journal = self.folder / f"{started}-{uuid.uuid4().hex[:12]}.jsonl"
        if self._about_path.exists():
            check_format(self._stored_format(), STORE_FORMAT, self._about_path)

    def _stored_format(self) -> object:
        try:
            return json.loads(self._about_path.read_bytes()).get("format")
        except (ValueError, AttributeError, RecursionError):
            raise InputError(
                f"{self._about_path} is damaged. Delete its folder and run again."
            ) from None

    def entries(self, keys: Container[str]) -> dict[str, Entry]:
        """The answers held for `keys`. Where writers disagree, the one that began first wins."""
        found: dict[str, Entry] = {}
        for path in sorted(self.folder.glob("*.jsonl")):
            with path.open("rb") as lines:
                for entry in map(Entry.from_line, lines):
                    if entry is not None and not entry.failed and entry.key in keys:
                        found.setdefault(entry.key, entry)
        return found

    def states_path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.npy"

    def append(self, entry: Entry) -> None:
        # Closed each time, since a network file system may keep unclosed writes on this machine.
        with explaining_write_errors(self.folder), self._journal.open("ab") as journal:
            journal.write(entry.to_line())

    def save_states(self, key: str, states: NDArray[Any]) -> None:
        with atomic(self.states_path(key)) as draft, draft.open("wb") as file:
            np.save(file, states, allow_pickle=False)

    @contextmanager
    def turn(self, keys: Iterable[str]) -> Iterator[None]:
        """Make a second run of the same work wait for the first. Writing needs no lock."""
        lock = FileLock(self.folder / f".{fingerprint(sorted(keys))}.lock")
        with explaining_write_errors(self.folder):
            if not self._about_path.exists():
                about = {"format": STORE_FORMAT, **self._about}
                with atomic(self._about_path) as temporary:
                    temporary.write_bytes(json.dumps(about, indent=1).encode() + b"\n")
        _acquire(lock)
        try:
            yield
        finally:
            lock.release()


def _acquire(lock: BaseFileLock) -> None:
    # A file system without locks costs only some repeated work.
    with suppress(OSError, NotImplementedError):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for the run that holds {lock.lock_file}", file=sys.stderr, flush=True)
            lock.acquire()
