"""Names that tell a page's results apart."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from phoneval.formats.results import SavedResult
from phoneval.report.privacy import without_folders
from phoneval.systems.settings import redact_settings


def distinct(names: Iterable[str]) -> list[str]:
    """The names as the page shows them, numbered where they repeat."""
    shown: dict[str, None] = {}
    for name in map(without_folders, names):
        choices = (f"{name} ({n})" if n > 1 else name for n in range(1, len(shown) + 2))
        shown[next(each for each in choices if each not in shown)] = None
    return list(shown)


def system_name(summary: Mapping[str, Any]) -> str:
    """The system with the settings that were changed, since those make it another system."""
    details = redact_settings(summary.get("settings", {})), summary.get("namesake")
    return str(summary["system"]) + "".join(f" ({each})" for each in details if each)


def number_namesakes(results: Iterable[SavedResult]) -> Iterator[SavedResult]:
    """Number systems that would show one name, so that a name means one system in every table."""
    known: dict[str, list[object]] = defaultdict(list)
    for saved in results:
        if "identity" in saved.summary:
            namesakes = known[without_folders(system_name(saved.summary))]
            which = [saved.summary["system"], saved.summary["identity"]]
            if which not in namesakes:
                namesakes.append(which)
            if earlier := namesakes.index(which):
                saved = SavedResult(saved.path, {**saved.summary, "namesake": earlier + 1})
        yield saved


def system_names(summaries: Sequence[Mapping[str, Any]]) -> list[str]:
    return distinct(map(system_name, summaries))
