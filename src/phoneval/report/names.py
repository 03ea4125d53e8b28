"""Names that tell a page's results apart."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from phoneval.report.privacy import without_folders

_PRIVATE_SETTING = re.compile("key|secret|password|token$|url|host|header", re.IGNORECASE)


def distinct(names: Iterable[str]) -> list[str]:
    """The names as the page shows them, numbered where they repeat."""
    shown: dict[str, None] = {}
    for name in map(without_folders, names):
        choices = (f"{name} ({n})" if n > 1 else name for n in range(1, len(shown) + 2))
        shown[next(each for each in choices if each not in shown)] = None
    return list(shown)


def system_name(summary: Mapping[str, Any]) -> str:
    """The system with the settings that were changed, since those make it another system."""
    changes = [
        name if _PRIVATE_SETTING.search(name) else f"{name}={value}"
        for name, value in summary.get("settings", {}).items()
    ]
    return str(summary["system"]) + (f" ({', '.join(changes)})" if changes else "")


def system_names(summaries: Sequence[Mapping[str, Any]]) -> list[str]:
    return distinct(map(system_name, summaries))
