"""Hidden states on disk: their precision, their comparison, and the room that they need."""

import shutil
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phoneval.errors import PhonevalError

_ROUNDING_ALLOWED = 0.01
"""Of a layer's variation over time, both as root mean squares."""
_NOISE_ALLOWED = 0.002
"""The same, between two runs of one model."""


def compact(states: ArrayLike) -> NDArray[Any]:
    """float16 where that keeps every layer's signal, and float32 elsewhere."""
    full = np.ascontiguousarray(states, dtype=np.float32)
    if full.ndim != 3 or not full.size:
        raise PhonevalError(f"hidden states must be (layers, frames, width), not {full.shape}")
    if not np.isfinite(full).all():
        raise PhonevalError("the hidden states hold NaN or infinity")
    if max(full.max(), -full.min()) > np.finfo(np.float16).max:
        return full
    half = full.astype(np.float16)
    for exact, rounded in zip(full, half, strict=True):
        if np.square(exact - rounded).mean() > _ROUNDING_ALLOWED**2 * exact.var(axis=0).mean():
            return full
    return half


def are_alike(stored: NDArray[Any], new: NDArray[Any]) -> bool:
    """Equal but for rounding, which differs between devices and batches."""
    if stored.shape != new.shape:
        return False
    precision = max(np.finfo(stored.dtype).eps, np.finfo(new.dtype).eps)
    for before, after in zip(stored.astype(np.float64), new, strict=True):
        allowed = _NOISE_ALLOWED**2 * before.var(axis=0).mean() + precision**2 * (before**2).mean()
        if np.square(before - after).mean() > allowed:
            return False
    return True


class DiskEstimate:
    """Refuses, from the size of one clip's states, a job that the disk cannot hold."""

    def __init__(self, folder: Path, seconds_by_key: Mapping[str, float]) -> None:
        self._folder = folder
        self._seconds = seconds_by_key
        # A short clip's padding would inflate the estimate.
        self._typical = statistics.median_high(seconds_by_key.values() or [0.0])
        self._checked = False

    def can_judge_by(self, key: str) -> bool:
        return self._seconds.get(key, 0.0) >= self._typical > 0

    def check(self, key: str, size: int) -> None:
        """Call before each clip's states, of `size` bytes, are saved."""
        if self._checked or not self.can_judge_by(key):
            return
        self._checked = True
        needed = size / self._seconds[key] * sum(self._seconds.values())
        free = shutil.disk_usage(self._folder).free
        if needed > free:
            raise PhonevalError(
                f"the hidden states need about {_size(needed)}, and {self._folder} has "
                f"{_size(free)} free. Make room, choose another --out, or ask for one layer."
            )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
