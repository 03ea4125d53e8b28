"""How often 95% intervals cover a known truth, and how often `--fail-if-worse` is a false alarm.

Run: python benchmarks/intervals.py [TRIALS]
"""

import sys

import numpy as np

from phoneval import Convention
from phoneval.columns import Columns
from phoneval.scoring.compare import compare_scores
from phoneval.scoring.tally import Tally

PER = 25.0
GAP = 3.0


def simulate(random, speakers, gap=GAP, groups=1):
    """Two systems. Speakers differ in error rate, in the gap, and in how much they say."""
    speaker = np.repeat(np.arange(speakers * groups), random.integers(3, 21, speakers * groups))
    phones = random.integers(10, 41, len(speaker))
    # Both draws are bounded and have the stated means, so the true rates are exact.
    old = 0.08 + 0.68 * random.beta(2, 6, speakers * groups)
    new = old + gap / 100 + random.uniform(-0.05, 0.05, speakers * groups)
    ids = list(map(str, range(len(speaker))))
    columns = Columns(ids, {"speaker": speaker.tolist(), "group": (speaker % groups).tolist()})
    options = {"signature": Convention("tokens").signature_parts, "has_features": False}

    def tally(rates):
        counts = np.zeros((len(ids), 6), np.int64)
        counts[:, :3] = np.column_stack(
            [phones**0, phones, random.binomial(phones, rates[speaker])]
        )
        return Tally(ids, ids, counts, columns=columns, **options)

    return compare_scores({"old": tally(old), "new": tally(new)}, by="group")


def coverage(speakers, trials, seed=0):
    """In percent. None where phoneval gives no interval."""
    random, hits = np.random.default_rng(seed), []
    for _ in range(trials):
        comparison = simulate(random, speakers)
        old, pair = comparison.systems["old"], comparison.differences[0]
        intervals = {
            "score": (old["interval"]["per"], PER),
            "group": (old["by"]["group"]["0"]["interval"]["per"], PER),
            "gap": (pair["per"]["interval"], GAP),
            "gap in a group": (pair["by"]["group"]["0"]["per"]["interval"], GAP),
        }
        hits.append({name: e and e[0] <= truth <= e[1] for name, (e, truth) in intervals.items()})
    return {
        name: None if hit is None else 100 * sum(each[name] for each in hits) / trials
        for name, hit in hits[0].items()
    }


def false_alarms(trials, seed=0):
    """Equal systems, and eight groups of ten speakers."""
    random = np.random.default_rng(seed)
    return 100 * sum(bool(simulate(random, 10, 0, 8).worse) for _ in range(trials)) / trials


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    for speakers in (3, 5, 10, 15, 25, 30, 100):
        print(f"{speakers} speakers:", coverage(speakers, trials), flush=True)
    print(f"false alarms: {false_alarms(trials):.1f}%")
