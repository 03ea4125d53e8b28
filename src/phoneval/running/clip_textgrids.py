"""`run --textgrids`: a draft for each clip."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from phoneval.errors import InputError, counted, first_few, warn
from phoneval.formats.annotations import read_tiers, write_textgrid
from phoneval.formats.draft_files import Notation
from phoneval.formats.drafts import PHONE_TIER, draft_note, refuse_to_replace_copies
from phoneval.formats.writing import check_outputs, is_own, remove
from phoneval.records import Corpus, Interval
from phoneval.running.experiment import Experiment
from phoneval.running.inference import Outputs, stored_outputs
from phoneval.running.job import Job

_ROUNDING_SECONDS = 0.002
_UNSAFE_IN_NAMES = frozenset('/\\:*?"<>|%\x7f') | set(map(chr, range(32)))


class ClipTextGrids:
    """`ID.TextGrid`, with a tier `phones`, for each prediction that has times."""

    def __init__(
        self, folder: Path, experiment: Experiment, notation: Notation | None = None
    ) -> None:
        """Refuses at once if a draft would replace an input or someone's annotations."""
        utterances = experiment.corpus.utterances
        self._paths = {each.id: folder / f"{_file_stem(each.id)}.TextGrid" for each in utterances}
        inputs = {
            Path(re.sub(r" at \S+ s$", "", each.origin)) for each in utterances if each.origin
        }
        unsealed = [each for each in utterances if _is_unsealed(self._paths[each.id])]
        # A draft with no checksum is still phoneval's if it holds just what the store does.
        (tested,) = experiment.tested
        self._notation, self._alphabet = (
            notation,
            "ipa" if tested.inventory else tested.system.alphabet,
        )
        stored = stored_outputs(Job(tested.system, tested.identity), unsealed, experiment.out)
        self._known = {name for name in stored if _holds(self._paths[name], stored[name].times)}
        check_outputs([self._paths[name] for name in self._known], inputs, named=True)
        check_outputs([p for name, p in self._paths.items() if name not in self._known], inputs)
        refuse_to_replace_copies(self._paths.values())

    def write(self, outputs: Outputs) -> None:
        unwritten = []
        for name, entry in outputs.entries.items():
            path, times = self._paths[name], entry.prediction.times
            if name in self._known:
                path.unlink(missing_ok=True)
            if times is None:
                unwritten += [] if entry.failed else [f"{name} (no times)"]
                remove(path)
                continue
            try:
                if self._notation is not None:
                    times = self._notation.write_times(times, self._alphabet)
                tiers = {PHONE_TIER: times}
                write_textgrid(path, tiers, duration=entry.audio_seconds, note=draft_note())
            except InputError as error:
                unwritten.append(f"{name} ({error})")
        if unwritten:
            warn(
                f"no TextGrid for {counted(len(unwritten), 'utterance')}: {first_few(unwritten, 3)}"
            )


def warn_of_own_output(corpus: Corpus, outputs: Outputs) -> None:
    """Finds a tier of phones that nobody corrected, in a draft that was edited or saved again."""
    timed = (each for each in corpus.utterances if each.phone_times and each.origin)
    copies = [
        each.id
        for each in timed
        if _are_same(each.phone_times or (), outputs[each.id].times or (), _ROUNDING_SECONDS)
    ]
    if copies:
        warn(
            f"the references of {counted(len(copies), 'utterance')} have exactly the phones and "
            "times that the system gave, so they look like its unedited drafts: "
            f"{first_few(copies)}"
        )


def _file_stem(name: str) -> str:
    """Escaped, so that an id can neither leave the folder nor take another's file."""
    return "".join(quote(each, safe="") if each in _UNSAFE_IN_NAMES else each for each in name)


def _is_unsealed(path: Path) -> bool:
    return path.is_file() and not is_own(path)


def _holds(path: Path, times: Sequence[Interval] | None) -> bool:
    with suppress(InputError):
        tiers = read_tiers(path)
        is_one_tier = [tier.name for tier in tiers] == [PHONE_TIER]
        return is_one_tier and times is not None and _are_same(tiers[0].intervals, times)
    return False


def _are_same(
    first: Sequence[Interval], second: Sequence[Interval], tolerance: float = 1e-6
) -> bool:
    return len(first) == len(second) and all(
        a.label == b.label and abs(a.start - b.start) + abs(a.end - b.end) < tolerance
        for a, b in zip(first, second, strict=True)
    )
