"""Listing the files under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path


def is_clutter(name: str) -> bool:
    """A hidden file, or what macOS adds to an archive."""
    return name.startswith(".") or name == "__MACOSX"


def folders(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder under `root` with its files' names, in order. Links are followed once."""
    seen = set()
    for folder, children, names in os.walk(root.absolute(), onerror=_raise, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted(name for name in children if not is_clutter(name))
        yield Path(folder), sorted(name for name in names if not is_clutter(name))


def _raise(error: OSError) -> None:
    if not isinstance(error, NotADirectoryError):
        raise error
