"""How the time and memory of reading transcripts grow with the number of utterances.

    python benchmarks/formats.py

Each size is read in a new process, and both sides of each utterance are kept.
"""

import json
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from phoneval.formats.readers import InputFile
from phoneval.formats.readers.table_columns import read_table_columns
from phoneval.formats.transcripts import read_files

PHONES = " ".join("ðəkwɪkbɹaʊnfɒksdʒʌmpsoʊvəðəleɪz")
ROW = {"id": "utt%07d", "ref": PHONES, "hyp": PHONES, "speaker": "ana"}
HEADER_AND_LINE = {
    "kaldi": ("", f"utt%07d {PHONES}\n"),
    "csv": (",".join(ROW) + "\n", ",".join(ROW.values()) + "\n"),
    "jsonl": ("", json.dumps(ROW, ensure_ascii=False) + "\n"),
}


def read(path: Path) -> tuple[float, float]:
    """CPU seconds, and peak memory in GB as Linux counts it."""
    start = time.process_time()
    if path.suffix == ".kaldi":
        read_files([InputFile(path), InputFile(path, "hyp")])
    else:
        read_table_columns(path, ["ref", "hyp"])
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(format: str, utterances: int) -> tuple[float, float]:
    header, line = HEADER_AND_LINE[format]
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as process:
        path = Path(folder, f"transcripts.{format}")
        with path.open("w", encoding="utf-8") as file:
            file.write(header)
            file.writelines(line % number for number in range(utterances))
        return process.submit(read, path).result()


if __name__ == "__main__":
    for format in HEADER_AND_LINE:
        tenth, _ = measure(format, 100_000)
        seconds, peak = measure(format, 1_000_000)
        print(
            f"{format}: a million in {seconds:.1f} s and {peak:.2f} GB, "
            f"{seconds / tenth:.1f} times the time of 100,000"
        )
