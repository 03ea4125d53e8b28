"""How many of the words that `analyze suspects` lists were corrected by VoxAngeles' editors.

    python benchmarks/suspects.py VOXANGELES OUT SYSTEM...

The analysis sees only the raw column. The updated column is read afterwards, as the answer key.
"""

import sys
import warnings

import phoneval

TOPS = (20, 50, 100, 300)


def main(folder: str, out: str, *systems: str) -> None:
    data = f"voxangeles:{folder}"
    raw = phoneval.load_corpus(data, columns={"reference": "raw"})
    suspects = phoneval.analyze_suspects(systems, raw, out=out).suspects

    updated = {each.id: each.reference for each in phoneval.load_corpus(data).utterances}
    corrected = {
        each.id
        for each in raw.utterances
        if phoneval.split_phones(each.reference) != phoneval.split_phones(updated[each.id])
    }
    words = len(raw.utterances)
    print(f"chance: {len(corrected)} of {words} words, {100 * len(corrected) / words:.1f}%")

    def has_odd_symbol(suspect: dict) -> bool:
        return any(each["bits"] is None for each in suspect["symbols"])

    odd = {each["id"] for each in suspects if has_odd_symbol(each)}
    share = 100 * len(corrected - odd) / (words - len(odd))
    print(f"chance without the {len(odd)} words that have a doubtful symbol: {share:.1f}%")
    lists = {
        "whole list": suspects,
        "without doubtful symbols": [each for each in suspects if each["id"] not in odd],
        "longest references first": [
            {"id": each.id}
            for each in sorted(
                raw.utterances, key=lambda x: -len(phoneval.split_phones(x.reference))
            )
        ],
    }
    for name, listed in lists.items():
        hits = [each["id"] in corrected for each in listed]
        shares = (f"top {top}: {100 * sum(hits[:top]) / top:.1f}%" for top in TOPS)
        print(f"{name} ({len(listed)} words):", ", ".join(shares))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
