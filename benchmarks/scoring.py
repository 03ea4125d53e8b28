"""Scoring's speed and memory, as ratios measured side by side.

    python benchmarks/scoring.py [speed] [start] [scale] [profile]

Pairs are sentence-length, seeded and all different. Times are CPU time, the best of a few.
"""

import cProfile
import pstats
import random
import string
import subprocess
import sys
import tempfile
import time
import unicodedata
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

import phoneval
from phoneval.phones.labels import ARPABET

IPA = "p b t d k ɡ m n ŋ f v θ ð s z ʃ ʒ h l ɹ j w i ɪ e ɛ æ ɑ ɔ o ʊ u ʌ ə".split()
IPA += "pʰ tʰ kʰ t͡ʃ d͡ʒ iː uː aː ã õ n̩ t̪ kʼ ʔ ɾ x".split()
PAIRS = 10_000
PANPHON_PAIRS = 200
ERROR_RATE = 0.2

Corpus = tuple[list[str], list[str]]


def corpus(size: int, phones: list[str], space: str = "", length: int | None = None) -> Corpus:
    """References of 30 to 50 phones, and hypotheses with one phone in five wrong."""
    rng = random.Random(size)
    references, hypotheses = [], []
    for _ in range(size):
        said = rng.choices(phones, k=length or rng.randint(30, 50))
        heard = list(said)
        for _ in range(round(ERROR_RATE * len(said))):
            place = rng.randrange(len(heard))
            removed, added = rng.choice([(1, 1), (1, 1), (1, 0), (0, 1)])
            heard[place : place + removed] = rng.choices(phones, k=added)
        references.append(space.join(said))
        hypotheses.append(space.join(heard))
    return references, hypotheses


def best(work: Callable[[], object], repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed() -> None:
    import jiwer
    from panphon.distance import Distance

    def cleaned(text: str) -> str:
        bare = text.translate(str.maketrans("", "", " " + string.punctuation))
        return unicodedata.normalize("NFD", bare).replace("g", "ɡ")

    ipa = corpus(PAIRS, IPA)
    sample = [side[:PANPHON_PAIRS] for side in ipa]
    distance = Distance().feature_edit_distance
    start = time.process_time()
    total = sum(map(distance, *(map(cleaned, side) for side in sample)))
    panphon = (time.process_time() - start) / PANPHON_PAIRS
    assert round(48 * total) == phoneval.score(*sample, "prism").totals.feature_cost

    prism, default = (best(lambda n=name: phoneval.score(*ipa, n)) for name in ("prism", "ipa"))
    print(f"prism: {panphon * PAIRS / prism:,.0f} times panphon (target 700, aim 3,000)")
    print(f"  {1e6 * prism / PAIRS:.2f} against {1e6 * panphon:,.0f} microseconds a pair")
    print(f"ipa: {default / prism:.2f} times the time of prism (target 2 at most)")

    tokens = corpus(PAIRS, list(ARPABET), " ")
    assert np.isclose(phoneval.score(*tokens, "tokens").per, 100 * jiwer.wer(*tokens))
    ratio = best(lambda: jiwer.process_words(*tokens), 3) / best(
        lambda: phoneval.score(*tokens, "tokens")
    )
    print(f"tokens: {ratio:.1f} times jiwer (target 2)")

    resampling = best(phoneval.score(*ipa).interval)
    print(f"1,000 resamples: {resampling / default:.1f} times one scoring (target 10 at most)")


def child(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and peak gigabytes of a new Python."""
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, *map(str, arguments)]
    seconds, peak = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9


def scored_from_files(texts: Corpus, *options: str, repeats: int = 1) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "ref"), Path(folder, "hyp")
        for path, side in zip(paths, texts, strict=True):
            path.write_text("".join(f"utt{n} {text}\n" for n, text in enumerate(side)), "utf-8")
        return min(child("-m", "phoneval", "score", *paths, *options) for _ in range(repeats))


def start() -> None:
    panphon = min(child("-c", "import panphon.distance as d; d.Distance()") for _ in range(5))[0]
    ours = scored_from_files(corpus(10, IPA), repeats=5)[0]
    print(f"phoneval score on a small file: {ours / panphon:.2f} of panphon's start (target 0.33)")
    print(f"  {ours:.2f} against {panphon:.2f} seconds")


def scale() -> None:
    (small, _), (large, peak) = (scored_from_files(corpus(n, IPA)) for n in (100_000, 1_000_000))
    print(f"1,000,000 utterances: {large / small:.1f} times the time of 100,000 (target 12)")
    print(f"  {large:.1f} seconds and {peak:.2f} GB (target 2)")
    seconds, peak = scored_from_files(corpus(1, IPA, length=50_000), "--align")
    print(f"One pair of 50,000 phones, aligned: {seconds:.1f} seconds and {peak:.2f} GB (target 1)")


def profile() -> None:
    """The kernel's functions are invisible to cProfile, so each shows as its caller."""
    texts = corpus(PAIRS, IPA)
    phoneval.score(*texts, "prism")
    with cProfile.Profile() as profiler:
        for _ in range(20):
            phoneval.score(*texts, "prism")
    pstats.Stats(profiler).strip_dirs().sort_stats("cumulative").print_stats(22)


if __name__ == "__main__":
    warnings.simplefilter("ignore", phoneval.PhonevalWarning)
    parts = {part.__name__: part for part in (speed, start, scale, profile)}
    for name in sys.argv[1:] or ["speed", "start", "scale"]:
        parts[name]()
