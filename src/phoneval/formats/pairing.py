"""Pairing the ids of two files that name the same recordings in different ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from phoneval.formats.folders import AUDIO_SUFFIXES

# The span in `a.wav@1.5-2.0` follows the suffix.
_SUFFIX = re.compile(f"(?:{'|'.join(map(re.escape, AUDIO_SUFFIXES))})(?=$|@)", re.IGNORECASE)

_Parts = tuple[str, ...]


def pair_ids(reference_ids: Collection[str], other_ids: Collection[str]) -> dict[str, str]:
    """For each of `other_ids` that the reference lacks, the reference id that it stands for.

    Ids pair up if they differ only in how accents are composed, in an audio suffix or in their
    folders, and if no other id on either side has the same ending.
    """
    spare = [key for key in other_ids if key not in reference_ids]
    lacking = [key for key in reference_ids if key not in other_ids] if spare else []
    if not lacking:
        return {}
    ours, theirs = ({key: _parts(key) for key in ids} for ids in (reference_ids, other_ids))
    pairs: dict[str, str] = {}
    for depth in range(max(len(ours[key]) for key in lacking), 0, -1):
        wanted = _by_unique_ending(ours, lacking, depth)
        for ending, key in _by_unique_ending(theirs, spare, depth).items():
            if ending in wanted:
                pairs[key] = wanted[ending]
        paired = set(pairs.values())
        lacking = [key for key in lacking if key not in paired]
        spare = [key for key in spare if key not in pairs]
    return pairs


def _parts(key: str) -> _Parts:
    # macOS decomposes the accents in file names.
    return tuple(re.split(r"[/\\]", _SUFFIX.sub("", unicodedata.normalize("NFC", key))))


def _by_unique_ending(ids: dict[str, _Parts], among: list[str], depth: int) -> dict[_Parts, str]:
    uses = Counter(parts[-depth:] for parts in ids.values())
    return {ids[key][-depth:]: key for key in among if uses[ids[key][-depth:]] == 1}
