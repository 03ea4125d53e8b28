"""Masking results that can share one chart."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

Summary = Mapping[str, Any]


def join_masking(summaries: Sequence[Summary]) -> list[Summary]:
    """Join results of other systems on the same masks, scored the same way."""
    joined: list[dict[str, Any]] = []
    for summary in summaries:
        for other in joined:
            if _same_masks(other, summary) and not {*other["systems"]} & {*summary["systems"]}:
                other.update({key: other[key] + summary[key] for key in ("systems", "rates")})
                break
        else:
            joined.append(dict(summary))
    return [*joined]


def _same_masks(one: Summary, other: Summary) -> bool:
    # The counts differ where a corpus was filtered in Python, or its times were edited.
    points = [*one["rates"], *other["rates"]]
    counts = {(each["rate"], each["reference_phones"], each["removed_phones"]) for each in points}
    return _test(one) == _test(other) and len(counts) == len({each["rate"] for each in points})


def _test(summary: Summary) -> str:
    first = summary["rates"][0]
    shared = [summary[key] for key in ("corpus", "data", "fill", "seed", "settings")]
    return json.dumps([shared, first["signature"], first["utterances"]], sort_keys=True)
