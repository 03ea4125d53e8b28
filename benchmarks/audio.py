"""How reading clips grows: ten times the clips should take about ten times as long.

    python benchmarks/audio.py

The speech is VoxAngeles, from ../shared/data. Each figure is the least CPU time of three runs,
child processes included, to hash, measure and load every clip of a corpus.
"""

import io
import os
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import soundfile

from phoneval import load_corpus

DATA = Path(__file__).resolve().parents[2] / "shared/data/voxangeles"
SMALL, LARGE = 100, 1000
RATE = 16_000


def write_mp3(folder: Path, seconds: np.ndarray) -> Path:
    with soundfile.SoundFile(folder / "long.mp3", "w", RATE, 1) as file:
        for second in seconds:
            file.write(second)
    rows = "".join(f"long.mp3,{start},{start + 1}\n" for start in range(len(seconds)))
    (folder / "clips.csv").write_text("audio,start,end\n" + rows)
    return folder / "clips.csv"


def write_interleaved(folder: Path, seconds: np.ndarray) -> Path:
    for name, half in zip("ab", np.split(seconds, 2), strict=True):
        soundfile.write(folder / f"{name}.wav", half.ravel(), RATE)
    (folder / "wav.scp").write_text("a cat a.wav |\nb cat b.wav |\n")
    lines = (f"u{n} {'ab'[n % 2]} {n // 2} {n // 2 + 1}\n" for n in range(len(seconds)))
    (folder / "segments").write_text("".join(lines))
    return folder


def write_parquet(folder: Path, seconds: np.ndarray) -> Path:
    cells = []
    for second in seconds:
        # The lengths differ, so that sorting by length mixes the row groups.
        kept = second[: np.random.default_rng(len(cells)).integers(RATE // 2, RATE)]
        soundfile.write(cell := io.BytesIO(), kept, RATE, format="WAV")
        cells.append(cell.getvalue())
    table = pyarrow.table({"audio": cells})
    pyarrow.parquet.write_table(table, folder / "a.parquet", row_group_size=len(cells) // 4)
    return folder / "a.parquet"


def seconds_to_read(write: Callable[[Path, np.ndarray], Path], seconds: np.ndarray) -> float:
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            data = write(Path(folder), seconds)
            time.sleep(2.1)  # A file that has just changed is never remembered.
            before = time.process_time() + sum(os.times()[2:4])
            clips = [each.audio for each in load_corpus(data, allow_commands=True).utterances]
            assert all(clip.digest() for clip in clips)
            # A system that takes batches gets its clips in order of length.
            for clip in sorted(clips, key=lambda clip: clip.seconds()):
                clip.load()
            times.append(time.process_time() + sum(os.times()[2:4]) - before)
    return min(times)


if __name__ == "__main__":
    words = islice(cycle(load_corpus(f"voxangeles:{DATA}").utterances), 2 * LARGE)
    speech = np.concatenate([each.audio.load() for each in words])[: LARGE * RATE].reshape(-1, RATE)
    for name, write in {
        "Segments of one MP3": write_mp3,
        "Interleaved commands in wav.scp": write_interleaved,
        "Parquet, sorted by length": write_parquet,
    }.items():
        small, large = (seconds_to_read(write, speech[:count]) for count in (SMALL, LARGE))
        print(f"{name}: {large / small:.1f} times ({large:.2f} s / {small:.2f} s)")
