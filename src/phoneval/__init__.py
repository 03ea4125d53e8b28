"""How good is a phone recogniser? See docs/api.md for the public names."""

from importlib import import_module
from typing import Any

from phoneval._version import VERSION as __version__  # noqa: F401

# Imported on first use, so that scoring never pays for audio or model libraries.
_HOMES = {
    "InputError": "errors",
    "NotReadyError": "errors",
    "PhonevalError": "errors",
    "PhonevalWarning": "errors",
    "Convention": "phones.convention",
    "Score": "scoring.score",
    "score": "scoring.score",
    "split_phones": "phones",
    "score_files": "evaluation.files",
    "compare_files": "evaluation.files",
    "compare_scores": "scoring.compare",
    "Comparison": "scoring.compare",
    "detect_mispronunciations": "scoring.detection",
    "Execution": "running.execution",
    "RunResult": "running.result",
    "run": "running.run",
    "ShardFinished": "running.execution",
    "run_demo": "demo",
    "load_corpus": "corpora",
    "write_report": "report",
    "probe": "probes.probe",
    "ProbeResult": "probes.result",
    "AnalysisResult": "analyses.result",
    "analyze_attribution": "analyses.attribution",
    "analyze_bias": "analyses.bias",
    "analyze_inventory": "analyses.inventory",
    "analyze_masking": "analyses.masking",
    "analyze_overcorrection": "analyses.overcorrection",
    "analyze_overcorrection_files": "analyses.overcorrection",
    "run_benchmark": "benchmark.run",
    "BenchmarkResult": "benchmark.run",
    "Clip": "systems",
    "Prediction": "records",
    "Prompt": "systems",
    "System": "systems",
    "find_system": "systems",
    "list_systems": "systems.listing",
    "check_corpus": "corpora.checking",
    "fetch_corpus": "corpora.fetching",
    "list_corpora": "corpora.fetching",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phoneval' has no attribute {name!r}")
    return getattr(import_module(f"phoneval.{_HOMES[name]}"), name)
