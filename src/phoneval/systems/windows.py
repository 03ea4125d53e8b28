"""Long audio is heard in overlapping windows, and what they give is joined again."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phoneval.records import SAMPLE_RATE, Waveform

LongAudio = Literal["chunk", "truncate"]
Frames = NDArray[Any]
"""Anything with a row a frame."""

FRAME = 320
"""Samples from one frame to the next, in most encoders."""
SHORTEST_WINDOW_SECONDS = 8
_CONTEXT = 2 * SAMPLE_RATE
_COARSEST_FRAME = 640


class Window(NamedTuple):
    """In samples: what the model hears, and the part whose output is kept."""

    start: int
    end: int
    keep_start: int
    keep_end: int


def windows(samples: int, seconds: float, long_audio: LongAudio = "chunk") -> list[Window]:
    size = int(seconds * SAMPLE_RATE) // _COARSEST_FRAME * _COARSEST_FRAME
    if samples <= size or long_audio == "truncate":
        return [Window(0, min(samples, size), 0, min(samples, size))]
    found = []
    for start in range(0, samples - 2 * _CONTEXT, size - 2 * _CONTEXT):
        end = min(start + size, samples)
        keep_start = start + _CONTEXT if start else 0
        found.append(Window(start, end, keep_start, end if end == samples else end - _CONTEXT))
    return found


def padded(audio: Waveform, samples: int) -> Waveform:
    """The audio, with silence added if it has fewer than `samples`."""
    return np.pad(audio, (0, samples - len(audio))) if len(audio) < samples else audio


def kept(frames: Frames, window: Window, frame: int = FRAME) -> Frames:
    stop = None if window.keep_end == window.end else (window.keep_end - window.start) // frame
    return frames[(window.keep_start - window.start) // frame : stop]


def frames_of(
    audios: Sequence[Waveform],
    run: Callable[[list[Waveform]], list[Frames]],
    seconds: float,
    long_audio: LongAudio = "chunk",
    *,
    batch_size: int = 1,
    frame: int = FRAME,
) -> list[Frames]:
    """Each clip's frames, from `run` over batches of windows of like length."""
    plans = [windows(len(audio), seconds, long_audio) for audio in audios]
    work = [(index, window) for index, plan in enumerate(plans) for window in plan]
    work.sort(key=lambda job: job[1].start - job[1].end)
    done = {}
    for first in range(0, len(work), batch_size):
        batch = work[first : first + batch_size]
        outputs = run([audios[index][window.start : window.end] for index, window in batch])
        for (index, window), frames in zip(batch, outputs, strict=True):
            done[index, window] = kept(frames, window, frame)
    return [
        np.concatenate([done.pop((index, window)) for window in plan])
        for index, plan in enumerate(plans)
    ]


def join_overlapping(pieces: Sequence[Sequence[str]], plan: Sequence[Window]) -> list[str]:
    """Join the transcripts of windows from a model that gives no times.

    Neighbours meet in the middle of the longest run on which they agree near the overlap. If
    they agree on too little to rule out chance, each gives up its share by duration.
    """
    starts, ends = [0] * len(pieces), [len(piece) for piece in pieces]
    for left in range(len(pieces) - 1):
        right = left + 1
        tail, head = (
            round(len(pieces[side]) * _CONTEXT / (plan[side].end - plan[side].start))
            for side in (left, right)
        )
        # The overlap is two contexts long; twice that allows for an uneven speaking rate.
        reach = 4 * max(tail, head, 1)
        match = SequenceMatcher(
            None, pieces[left], pieces[right], autojunk=False
        ).find_longest_match(
            max(starts[left], ends[left] - reach), ends[left], 0, min(reach, ends[right])
        )
        if match.size >= 4:
            ends[left], starts[right] = match.a + match.size // 2, match.b + match.size // 2
        else:
            ends[left], starts[right] = ends[left] - tail, head
    return [
        unit
        for piece, start, end in zip(pieces, starts, ends, strict=True)
        for unit in piece[start:end]
    ]
