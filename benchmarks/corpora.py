"""How opening a corpus scales: ten times the rows should take about ten times as long.

    python benchmarks/corpora.py

Each figure is the least CPU time of three runs. No audio is opened.
"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from phoneval import load_corpus

SMALL, LARGE = 20_000, 200_000
COLUMNS = ("id", "audio", "start", "end", "reference", "speaker", "split", "score")
Rows = list[tuple[object, ...]]


def write_csv(folder: Path, rows: Rows) -> Path:
    lines = (",".join(map(str, row)) + "\n" for row in [COLUMNS, *rows])
    (folder / "clips.csv").write_text("".join(lines), encoding="utf-8")
    return folder / "clips.csv"


def write_json_lines(folder: Path, rows: Rows) -> Path:
    lines = (json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)
    (folder / "clips.jsonl").write_text("".join(lines), encoding="utf-8")
    return folder / "clips.jsonl"


def write_kaldi(folder: Path, rows: Rows) -> Path:
    files = {"wav.scp": "{0} {1}", "segments": "{0} {0} {2} {3}", "text": "{0} {4}"}
    for name, line in (files | {"utt2spk": "{0} {5}"}).items():
        (folder / name).write_text("".join(line.format(*row) + "\n" for row in rows), "utf-8")
    return folder


def seconds_to_open(write: Callable[[Path, Rows], Path], count: int) -> float:
    rows: Rows = [
        (f"u{n}", f"wav/{n}.wav", 0.5, 2.25, "ð ə k æ t", f"s{n // 50}", "test", n % 11)
        for n in range(count)
    ]
    with tempfile.TemporaryDirectory() as folder:
        data = write(Path(folder), rows)
        del rows
        times = []
        for _ in range(3):
            before = time.process_time()
            found = len(load_corpus(data).utterances)
            times.append(time.process_time() - before)
    assert found == count
    return min(times)


if __name__ == "__main__":
    for name, write in {"CSV": write_csv, "JSONL": write_json_lines, "Kaldi": write_kaldi}.items():
        small, large = seconds_to_open(write, SMALL), seconds_to_open(write, LARGE)
        print(f"{name}: {large / small:.1f} ({large:.2f} s / {small:.2f} s)")
