"""The clips on which a system failed."""

from collections.abc import Mapping

from phoneval.records import Prediction


def failures(predictions: Mapping[str, Prediction]) -> dict[str, str]:
    return {
        name: each.error or "" for name, each in predictions.items() if each.outcome == "failed"
    }
