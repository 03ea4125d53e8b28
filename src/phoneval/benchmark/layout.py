from typing import Any

import msgspec

from phoneval.benchmark import views
from phoneval.benchmark.summary import BenchmarkSummary, Skipped


def remarks(result: Any) -> dict[str, list[str]]:
    return views.remarks(msgspec.convert(result, BenchmarkSummary))


def skipped_name(skipped: Any) -> str:
    return msgspec.convert(skipped, Skipped).name
