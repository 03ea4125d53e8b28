"""The page is sent to other people, so it names no folder of this machine, and no key."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from phoneval.analyses.settings import is_private
from phoneval.formats.results import SavedResult

_WORD = r"""[^\s/\\:"<>]+"""
_FOLDERS = re.compile(
    rf"""(?<![^\s'"`‘“(\[{{:=,;])                                 # where a path may start
         (?: (?:file://|~\w*|[A-Za-z]:)? / | (?:[A-Za-z]:|\\) \\+ )  # its root
         (?: {_WORD} (?:\ {_WORD}){{0,4}} (?:/|\\+) )+             # folders, which may hold spaces
         (?= \w | [.~$@#+\[(_-]\S )""",
    re.VERBOSE,
)


def without_folders(text: str) -> str:
    """Cut each absolute path down to its last part. Web addresses and model ids stay whole."""
    return _FOLDERS.sub("", text)


def without_private_values(results: Sequence[SavedResult]) -> Sequence[SavedResult]:
    """Titles and notes quote settings as `name=value`. A private one keeps only its name."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for saved in results:
        for system in saved.summary["systems"] if saved.kind == "benchmark" else [saved.summary]:
            for name, value in system.get("settings", {}).items():
                if is_private(name):
                    values[name][value] = None
    # Numbered, since a benchmark's systems may differ in nothing else.
    shown = {
        _in_json(f"{name}={value}"): _in_json(f"{name} {number}" if number > 1 else name)
        for name, given in values.items()
        for number, value in enumerate(given, 1)
    }
    if not shown:
        return results
    quoted = re.compile("|".join(map(re.escape, sorted(shown, key=len, reverse=True))))
    texts = (quoted.sub(lambda found: shown[found[0]], json.dumps(x.summary)) for x in results)
    return [SavedResult(x.path, json.loads(text)) for x, text in zip(results, texts, strict=True)]


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]
