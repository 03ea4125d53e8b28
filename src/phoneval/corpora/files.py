"""Finding a corpus's files."""

from collections.abc import Iterator
from pathlib import Path

from phoneval.formats.audio import AUDIO_SUFFIXES, AudioFile, MissingAudio
from phoneval.formats.walking import folders


def by_stem(names: list[str], *suffixes: str) -> dict[str, str]:
    """For each stem, its name with the earliest of `suffixes`, whatever their case."""
    found: dict[str, str] = {}
    for suffix in suffixes:
        for name in names:
            if name.lower().endswith(suffix):
                found.setdefault(name[: -len(suffix)], name)
    return dict(sorted(found.items()))


def recordings(names: list[str]) -> dict[str, str]:
    return by_stem(names, *AUDIO_SUFFIXES)


def audio_files(root: Path) -> Iterator[Path]:
    for folder, names in folders(root):
        yield from (folder / name for name in recordings(names).values())


def audio_or_missing(
    path: Path | None, annotation: Path, start: float | None = None, end: float | None = None
) -> AudioFile | MissingAudio:
    return AudioFile(path, start, end) if path else MissingAudio(f"{annotation} has no audio file")
