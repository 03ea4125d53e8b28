"""A folder of TextGrids and their recordings: each pair is one utterance."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from phoneval.corpora.files import audio_files, audio_or_missing, by_stem
from phoneval.corpora.request import Request
from phoneval.errors import InputError, some
from phoneval.formats.annotations import (
    Tier,
    choose_tier,
    matching_word_tier,
    read_tiers,
    refuse_trigraphs,
)
from phoneval.formats.drafts import warn_of_drafts
from phoneval.formats.walking import folders
from phoneval.progress import progress
from phoneval.records import Utterance


def read(request: Request) -> Iterator[Utterance]:
    request.accept_roles(["reference", "text"])
    grids = [
        folder / name
        for folder, names in folders(request.path)
        for name in by_stem(names, ".textgrid").values()
    ]
    if not grids:
        raise request.mismatch("files that end in .TextGrid")
    warn_of_drafts(grids)
    audio = _match_audio(grids, audio_files(request.path))
    with progress("Reading TextGrids", len(grids)) as advance:
        for path in grids:
            yield _read_grid(request, path, audio[path])
            advance(1)


def _match_audio(grids: Sequence[Path], audio: Iterable[Path]) -> dict[Path, Path | None]:
    """The recording beside each grid, or else anywhere, if no other pair has that name."""
    by_place = {path.with_suffix(""): path for path in audio}
    grid_names = Counter(grid.stem for grid in grids)
    audio_names = Counter(place.name for place in by_place)
    by_name = {
        place.name: path
        for place, path in by_place.items()
        if grid_names[place.name] == audio_names[place.name] == 1
    }
    return {grid: by_place.get(grid.with_suffix("")) or by_name.get(grid.stem) for grid in grids}


def _read_grid(request: Request, path: Path, audio: Path | None) -> Utterance:
    tiers = read_tiers(path)
    phones = _tier(tiers, "reference", request, path)
    refuse_trigraphs(phones, path)
    words = (
        _tier(tiers, "text", request, path)
        if "text" in request.columns
        else matching_word_tier(tiers, phones)
    )
    return Utterance(
        id=path.relative_to(request.path.absolute()).with_suffix("").as_posix(),
        audio=audio_or_missing(audio, path),
        reference=" ".join(phone.label for phone in phones.intervals),
        text=" ".join(word.label for word in words.intervals) if words else None,
        speaker=phones.speaker or None,
        phone_times=phones.intervals if phones.timed else None,
        word_times=words.intervals if words and words.timed else None,
        origin=str(path),
    )


def _tier(tiers: Sequence[Tier], role: str, request: Request, path: Path) -> Tier:
    try:
        return choose_tier(tiers, request.columns.get(role), path)
    except InputError:
        raise InputError(
            f"{path}: name the tier of the {role} with --column {role}=TIER. "
            f"Its tiers are: {some((repr(tier.name) for tier in tiers), 40)}."
        ) from None
