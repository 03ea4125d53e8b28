"""The error pattern: which phones, features, places and utterances the errors fall on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from phoneval.phones.features import FEATURE_NAMES, feature_vector, phone_class
from phoneval.scoring.alignment import CorpusAlignment, Pair
from phoneval.scoring.contexts import errors_in_context
from phoneval.scoring.counts import percent

TOP = 10
# A runaway inserts more phones than its reference has, and at least this many.
_RUNAWAY_INSERTIONS = 20
_LISTED_RUNAWAYS = 100


def error_pattern(aligned: CorpusAlignment, ids: Sequence[str]) -> dict[str, Any]:
    sounds = dict(zip(aligned.index.labels, aligned.index.sounds, strict=True))
    return {
        "matrix": _listed(aligned.confusions.most_common()),
        "classes": {label: phone_class(sound) for label, sound in sounds.items()},
        "phones": _phone_accuracy(aligned.confusions),
        "features": _feature_accuracy(aligned.confusions, sounds),
        "free_substitutions": _free_substitutions(aligned.confusions, sounds),
        **errors_in_context(aligned),
        "worst": [
            {
                "id": ids[position],
                "errors": int(aligned.edits[position].sum()),
                "reference_phones": int(aligned.reference.lengths[position]),
                "alignment": aligned.pairs(position),
            }
            for position in worst_positions(aligned)
        ],
    }


def _listed(pairs: Sequence[tuple[Pair, int]]) -> list[dict[str, Any]]:
    return [{"reference": pair[0], "hypothesis": pair[1], "count": count} for pair, count in pairs]


def top_confusions(aligned: CorpusAlignment) -> list[dict[str, Any]]:
    errors = [(pair, n) for pair, n in aligned.confusions.most_common() if pair[0] != pair[1]]
    return _listed(errors[:TOP])


def worst_positions(aligned: CorpusAlignment) -> list[int]:
    """The utterances that add the most errors."""
    errors = aligned.edits.sum(axis=1)
    return [int(each) for each in np.argsort(-errors, kind="stable")[:TOP] if errors[each]]


def runaways(aligned: CorpusAlignment, ids: Sequence[str]) -> dict[str, Any]:
    insertions, errors = aligned.edits[:, 2], aligned.edits.sum(axis=1)
    found = np.flatnonzero(
        (insertions >= _RUNAWAY_INSERTIONS) & (insertions > aligned.reference.lengths)
    )
    return {
        "utterances": len(found),
        "share_of_errors": percent(int(errors[found].sum()), int(errors.sum())),
        "ids": [ids[position] for position in found[:_LISTED_RUNAWAYS]],
    }


def _phone_accuracy(confusions: Counter[Pair]) -> dict[str, dict[str, Any]]:
    totals: Counter[str] = Counter()
    for (reference, _), count in confusions.items():
        if reference is not None:
            totals[reference] += count
    return {
        phone: {
            "count": total,
            "correct": confusions[phone, phone],
            "deleted": confusions[phone, None],
            "accuracy": percent(confusions[phone, phone], total),
        }
        for phone, total in totals.most_common()
    }


def _feature_accuracy(
    confusions: Counter[Pair], sounds: dict[str, str]
) -> dict[str, dict[str, Any]]:
    """Of the aligned pairs in which either phone has a feature, how many agree on it."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (reference, hypothesis), count in confusions.items():
        said = feature_vector(sounds[reference]) if reference else None
        heard = feature_vector(sounds[hypothesis]) if hypothesis else None
        for name, left, right in zip(FEATURE_NAMES, said or (), heard or (), strict=False):
            if left > 0 or right > 0:
                counts[name]["kept" if left == right else "lost" if left > 0 else "added"] += count
    return {
        name: {
            "count": found.total(),
            "lost": found["lost"],
            "added": found["added"],
            "accuracy": percent(found["kept"], found.total()),
        }
        for name in FEATURE_NAMES
        if (found := counts.get(name))
    }


def _free_substitutions(confusions: Counter[Pair], sounds: dict[str, str]) -> list[dict[str, Any]]:
    def is_free(reference: str | None, hypothesis: str | None) -> bool:
        if reference is None or hypothesis is None or reference == hypothesis:
            return False
        features = feature_vector(sounds[reference])
        return features is not None and features == feature_vector(sounds[hypothesis])

    return _listed([(pair, count) for pair, count in confusions.most_common() if is_free(*pair)])
