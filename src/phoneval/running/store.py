"""What a system has made of each input, kept under `OUT/store`. docs/store.md has the format."""

import hashlib
import json
import re
import time
import uuid
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from phoneval.errors import InputError
from phoneval.formats.atomic import write_text
from phoneval.formats.results import check_format
from phoneval.records import Interval, Outcome, Prediction

STORE_FORMAT = 1
_OUTCOMES = get_args(Outcome)


def fingerprint(content: object) -> str:
    """128 bits of the SHA-256 of JSON-ready `content`."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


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
        times = prediction.times
        fields = {
            "key": self.key,
            "text": prediction.text,
            "outcome": prediction.outcome,
            "times": times and [[float(start), float(end), label] for start, end, label in times],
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
            times = fields["times"]
            prediction = Prediction(
                _text(fields["text"]),
                times and [Interval(float(a), float(b), _text(label)) for a, b, label in times],
                _OUTCOMES[_OUTCOMES.index(fields["outcome"])],
                fields["error"],
                dict(fields["details"]),
            )
            seconds = float(fields["inference_seconds"]), float(fields["audio_seconds"])
            return cls(_text(fields["key"]), prediction, *seconds)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            return None


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


class Store:
    """The folder for one system and one request: transcripts, one prompt, or one layer."""

    def __init__(self, out: Path, about: Mapping[str, Any]) -> None:
        self._about = about
        slug = re.sub(r"[^a-z0-9]+", "-", about["system"].lower())[:40].strip("-")
        self.folder = out / "store" / f"{slug}-{about['gives']}-{fingerprint(about)[:20]}"
        self._about_path = self.folder / "about.json"
        if self._about_path.exists():
            check_format(self._stored_format(), STORE_FORMAT, self._about_path)

    def _stored_format(self) -> object:
        try:
            return json.loads(self._about_path.read_bytes()).get("format")
        except (ValueError, AttributeError, RecursionError):
            raise InputError(
                f"{self._about_path} is damaged. Delete its folder and run again."
            ) from None

    def create(self) -> None:
        if not self._about_path.exists():
            about = {"format": STORE_FORMAT, **self._about}
            write_text(self._about_path, json.dumps(about, indent=1) + "\n")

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

    @contextmanager
    def journal(self) -> Iterator["Journal"]:
        """A new file that no other writer shares: appends over NFS are not atomic."""
        started = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        journal = Journal(self.folder / f"{started}-{uuid.uuid4().hex[:12]}.jsonl")
        try:
            yield journal
        finally:
            journal.close()


class Journal:
    """One writer's file, made with its first entry. Each entry leaves this process at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: Any = None

    def append(self, entry: Entry) -> None:
        if self._file is None:
            self._file = self._path.open("xb")
        self._file.write(entry.to_line())
        self._file.flush()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
