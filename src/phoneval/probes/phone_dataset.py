"""The data set of the phone probe: whole clips, their references as phones, and the splits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phoneval.errors import InputError, counted, some, warn
from phoneval.phones import split_phones
from phoneval.phones.alphabets import to_ipa
from phoneval.phones.convention import Convention
from phoneval.phones.mismatch import check_alphabet
from phoneval.probes.dataset import durations
from phoneval.probes.labels import with_plain_speakers
from phoneval.probes.metrics import Array
from phoneval.probes.splits import Parts, assign_splits, limited, overlap_flags
from phoneval.records import Corpus, Utterance

_FEWEST_CLIPS_TO_SPLIT = 10
"""A tenth of the clips is for validation."""


@dataclass(frozen=True)
class PhoneDataset:
    convention: Convention
    utterances: Sequence[Utterance]
    phones: Sequence[Sequence[str]]
    seconds: Array
    parts: Parts
    flags: dict[str, str]
    limit: int | None
    """None unless it left clips out."""

    @property
    def test(self) -> list[Utterance]:
        return [self.utterances[clip] for clip in self.parts.test]

    @property
    def alphabet(self) -> str:
        """What `phones` are written in."""
        return self.convention.alphabet or self.convention.ref_alphabet or "ipa"

    def sound_of(self, phone: str) -> str:
        """The IPA that gives a phone its features."""
        return "".join(to_ipa(phone, self.alphabet).split()) if self.convention.has_features else ""

    def minutes(self, clips: Sequence[int] | Array) -> float:
        return float(self.seconds[clips].sum()) / 60

    def unseen_phones(self, training: Sequence[int]) -> dict[str, int]:
        """The test phones that none of these clips has, with their counts."""
        known = {phone for clip in training for phone in self.phones[clip]}
        tested = Counter(phone for clip in self.parts.test for phone in self.phones[clip])
        return {phone: count for phone, count in tested.most_common() if phone not in known}


def prepare_phones(corpus: Corpus, convention: Convention, limit: int | None) -> PhoneDataset:
    """Check every reference before any audio is read. `limit` caps the clips of each split."""
    convention = convention.with_alphabets(corpus.alphabet, None)
    check_alphabet([each.reference or "" for each in corpus.utterances], convention, "reference")
    phones = {each.id: split_phones(each.reference or "", convention) for each in corpus.utterances}
    utterances = with_plain_speakers([each for each in corpus.utterances if phones[each.id]])
    _check_size(corpus, utterances)
    strata = [None] * len(utterances)
    splits, flags = assign_splits(utterances, strata, every_stratum=False)
    if blank := [name for name, found in phones.items() if not found]:
        flags["untranscribed"] = (
            f"Clips with no reference phones were left out ({len(blank):,}): {some(blank)}."
        )
    kept, limit_flags = limited(utterances, range(len(utterances)), splits, strata, limit)
    clips = [replace(utterances[clip], split=splits[clip]) for clip in kept]
    parts = Parts.of([splits[clip] for clip in kept])
    flags |= limit_flags | overlap_flags(clips, parts)
    if tones := _tone_flag([clips[clip] for clip in parts.train], convention):
        warn(tones)  # Now, and not after the training.
        flags["tone"] = tones
    return PhoneDataset(
        convention,
        clips,
        [phones[each.id] for each in clips],
        np.nan_to_num(list(durations(utterances, kept).values())),
        parts,
        flags,
        limit if limit_flags else None,
    )


def _check_size(corpus: Corpus, transcribed: Sequence[Utterance]) -> None:
    if not transcribed:
        raise InputError(
            f"{corpus.name} has no references, and the phone probe learns from them. In a "
            "manifest, add the column `reference`."
        )
    sizes = Counter(each.split for each in transcribed)
    pool = len(transcribed) if len(sizes) == 1 else sizes["train"]
    if not set(Parts._fields) <= sizes.keys() and 0 < pool < _FEWEST_CLIPS_TO_SPLIT:
        raise InputError(
            f"{corpus.name} has {counted(pool, 'transcribed clip')} to split into training, "
            f"validation and test, and needs at least {_FEWEST_CLIPS_TO_SPLIT}. A useful "
            "recogniser needs several hundred words."
        )


def _tone_flag(training: Sequence[Utterance], convention: Convention) -> str | None:
    if convention.tone == "score":
        return None
    toneless = Convention(ref_alphabet=convention.alphabet_of("reference"))
    tonal = replace(toneless, tone="score")
    references = [each.reference or "" for each in training]
    count = sum(split_phones(each, tonal) != split_phones(each, toneless) for each in references)
    if not count:
        return None
    options = "--tone score" if "tone" in convention.adjustable else "--convention ipa --tone score"
    return (
        f"Tone is marked in {count:,} of the {len(training):,} training references, but is not "
        f"learned as tone. To learn and write it, give {options}."
    )
