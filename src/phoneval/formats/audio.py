"""Clips as 16 kHz mono, from anything that libsndfile reads."""

from __future__ import annotations

import hashlib
import io
import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import soundfile
import soxr

from phoneval.errors import InputError
from phoneval.formats.cut_audio import holds_less_than_declared, length_is_exact
from phoneval.records import SAMPLE_RATE, Audio, Waveform

AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".aiff", ".aif", ".ogg", ".opus", ".mp3")
"""In order of preference, for readers that look for the audio beside another file."""

_BLOCK_FRAMES = 1 << 17
_LOWEST_RATE, _HIGHEST_RATE = 1_000, 1_000_000
_OVERSHOOT_SECONDS = 0.5
"""How far a span may end after its recording, as in Kaldi."""
# A seek gives wrong samples in Vorbis's last page, and in MP3 until its bit reservoir has filled.
_RUN_UP_FRAMES = {"VORBIS": 1 << 19, "MPEG_LAYER_III": 1 << 16}


class _Sound(soundfile.SoundFile):
    def __init__(self, source: Path | IO[bytes]) -> None:
        super().__init__(source)
        self.source = source

    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which damages the next block of an MP3."""
        return False

    def seek_before(self, frame: int) -> int:
        """Go to a frame from which decoding is right by the time it reaches `frame`."""
        target = frame - _RUN_UP_FRAMES.get(self.subtype, 0)
        return int(self.seek(target)) if target > 0 and super().seekable() else 0


class EncodedAudio:
    """A recording in some audio format, or its span from `start` to `end` seconds.

    Subclasses are frozen dataclasses that say where the bytes are.
    """

    path: Path
    start: float | None
    end: float | None

    def _open(self) -> AbstractContextManager[Path | IO[bytes]]:
        raise NotImplementedError

    def _stamp(self) -> object:
        """A value that changes with the bytes, and is much cheaper than their hash."""
        return file_stamp(self.path)

    def span(self, start: float | None, end: float | None) -> Self:
        return replace(self, start=start, end=end)  # type: ignore[type-var]

    def load(self) -> Waveform:
        with self._sound() as sound:
            first, last = self._frames(sound)
            if first == last:
                raise InputError(f"{self} holds no samples")
            for _ in _read_blocks(sound, first - sound.seek_before(first), self):
                pass
            return _standardise(_read_blocks(sound, last - first, self), sound.samplerate, self)

    def seconds(self) -> float:
        with self._sound() as sound:
            first, last = self._frames(sound)
            return float((last - first) / sound.samplerate)

    def digest(self) -> str:
        with self._reading():
            if self.start is None and self.end is None:
                return self._hash()
            whole = remembered_hash(self.span(None, None), self._stamp())
        return hash_text(whole, float(self.start or 0), self.end and float(self.end))

    def _hash(self) -> str:
        with self._open() as source:
            digest = hashlib.sha256()
            with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
                while block := stream.read(1 << 18):
                    digest.update(block)
            return digest.hexdigest()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read {self}: {error.strerror or error}") from None
        except soundfile.LibsndfileError as error:
            raise InputError(f"cannot decode {self}: {error.error_string}") from None
        except (TypeError, ValueError) as error:  # A headerless .raw file; a NUL in the path.
            raise InputError(f"cannot decode {self}: {error}") from None

    @contextmanager
    def _sound(self) -> Iterator[_Sound]:
        with self._reading(), self._open() as source, _Sound(source) as sound:
            if holds_less_than_declared(sound, source):
                raise _cut_short(self)
            yield sound

    def _frames(self, sound: soundfile.SoundFile) -> tuple[int, int]:
        if self.start is None and self.end is None:
            return 0, sound.frames
        length = sound.frames / sound.samplerate
        start, end = self.start or 0.0, length if self.end is None else self.end
        if not (0 <= start < min(end, length) and end <= length + _OVERSHOOT_SECONDS):
            raise InputError(f"{self} lasts {length:.3f} s, and has no span {start:g} to {end:g} s")
        return round(start * sound.samplerate), min(round(end * sound.samplerate), sound.frames)


@dataclass(frozen=True)
class AudioFile(EncodedAudio):
    path: Path
    start: float | None = None
    end: float | None = None
    listed_at: str = field(default="", compare=False)
    """The line that names the file, for messages."""

    def __post_init__(self) -> None:
        if not isinstance(self.path, Path):
            object.__setattr__(self, "path", Path(self.path))

    def __str__(self) -> str:
        return f"{self.path} (from {self.listed_at})" if self.listed_at else str(self.path)

    def _open(self) -> AbstractContextManager[Path]:
        self.path.open("rb").close()  # libsndfile calls every such failure "System error".
        return nullcontext(self.path)


@dataclass(frozen=True, eq=False)
class AudioSamples:
    """Floating-point samples in memory, shaped (frames,) or (frames, channels)."""

    samples: np.ndarray[Any, Any]
    rate: int = SAMPLE_RATE

    def load(self) -> Waveform:
        samples = np.asarray(self.samples)
        if samples.dtype.kind != "f" or samples.ndim not in (1, 2):
            raise InputError("samples must be floats, shaped (frames,) or (frames, channels)")
        if samples.ndim == 2 and not 0 < samples.shape[1] <= max(len(samples), 2):
            raise InputError(f"samples of shape {samples.shape} are not (frames, channels)")
        frames = samples.astype(np.float32)
        block = frames[:, np.newaxis] if frames.ndim == 1 else frames
        return _standardise(iter([block]), self.rate, "the clip in memory")

    def digest(self) -> str:
        samples = np.ascontiguousarray(self.samples, np.float32)
        return hash_text(hashlib.sha256(samples.tobytes()).hexdigest(), samples.shape, self.rate)

    def seconds(self) -> float:
        return len(self.samples) / self.rate


@dataclass(frozen=True)
class MissingAudio:
    """A clip that its corpus lists and does not hold."""

    reason: str

    def load(self) -> Waveform:
        raise InputError(self.reason)

    def digest(self) -> str:
        raise InputError(self.reason)

    def seconds(self) -> float:
        raise InputError(self.reason)


@dataclass(frozen=True)
class FirstSeconds:
    """At most `limit` seconds of a clip. A shorter clip keeps its digest, and so its results."""

    audio: Audio
    limit: float

    def load(self) -> Waveform:
        audio = self.audio
        if isinstance(audio, EncodedAudio) and audio.seconds() > self.limit:
            audio = audio.span(audio.start, (audio.start or 0.0) + self.limit)
        return audio.load()[: round(self.limit * SAMPLE_RATE)]

    def digest(self) -> str:
        whole = self.audio.digest()
        return whole if self.audio.seconds() <= self.limit else hash_text(whole, float(self.limit))

    def seconds(self) -> float:
        return min(self.audio.seconds(), self.limit)


def wav_bytes(waveform: Waveform) -> bytes:
    """A 16-bit WAV file."""
    buffer = io.BytesIO()
    soundfile.write(buffer, np.clip(waveform, -1, 1), SAMPLE_RATE, format="WAV", subtype="PCM_16")
    return buffer.getvalue()


def hash_text(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def file_stamp(path: Path) -> object:
    """A key under which what was read from a file may be remembered."""
    status = path.stat()
    changed = max(status.st_mtime_ns, status.st_ctime_ns)
    tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    if abs(time.time_ns() - changed) < tick:
        return object()  # A write within the same clock tick would leave the times as they are.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=1 << 16)
def remembered_hash(recording: EncodedAudio, stamp: object) -> str:
    return recording._hash()


def _read_blocks(sound: _Sound, frames: int, name: object) -> Iterator[Waveform]:
    while frames > 0:
        block = sound.read(min(frames, _BLOCK_FRAMES), dtype="float32", always_2d=True)
        if not len(block):
            break
        frames -= len(block)
        yield block
    if frames > 0 and length_is_exact(sound, sound.source):
        raise _cut_short(name)


def _cut_short(name: object) -> InputError:
    return InputError(f"{name} is cut short: the end of its audio is missing")


def _standardise(blocks: Iterator[Waveform], rate: int, name: object) -> Waveform:
    """Mix down and resample a block at a time, so that only the result is ever held whole."""
    if not _LOWEST_RATE <= rate <= _HIGHEST_RATE:
        raise InputError(f"{name} has a rate of {rate:,} Hz, which is no rate for speech")
    resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1) if rate != SAMPLE_RATE else None
    result = bytearray()
    for block in blocks:
        if not np.isfinite(block).all():
            raise InputError(f"{name} holds samples that are not finite numbers")
        channels = block.shape[1]
        mono = block[:, 0] if channels == 1 else block @ np.full(channels, 1 / channels, np.float32)
        result += (resampler.resample_chunk(mono) if resampler else mono).tobytes()
    if resampler:
        result += resampler.resample_chunk(np.zeros(0, np.float32), last=True).tobytes()
    waveform = np.frombuffer(result, np.float32)
    peak = float(max(waveform.max(initial=0), -waveform.min(initial=0)))
    if not math.isfinite(peak):
        raise InputError(f"{name} holds samples that are not finite numbers")
    if peak > 1:  # Floating-point files and resampling overshoot; clipping would distort.
        waveform /= np.float32(peak)
    return waveform
