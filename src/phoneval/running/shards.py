"""Splitting work among the jobs of an array, with no word between them."""

import heapq
from collections.abc import Mapping


def share(seconds_by_key: Mapping[str, float], shard: tuple[int, int]) -> set[str]:
    """The keys of shard I of N: longest clip first, each to the shard with the least so far."""
    index, count = shard
    loads = [(0.0, 0, number) for number in range(1, min(count, len(seconds_by_key)) + 1)]
    mine = set()
    for key in sorted(seconds_by_key, key=lambda key: (-seconds_by_key[key], key)):
        seconds, clips, number = loads[0]
        heapq.heapreplace(loads, (seconds + seconds_by_key[key], clips + 1, number))
        if number == index:
            mine.add(key)
    return mine
