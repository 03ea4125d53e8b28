"""Do lines open with an id, as in Kaldi text, or with their first phone?

A wrong guess would change the score without a sign, so unclear cases are refused. Digits alone
settle nothing: they are also stress in ARPAbet, tone in IPA, and vowels in X-SAMPA.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from string import ascii_lowercase, digits

from phoneval.errors import InputError
from phoneval.formats.text import filled_lines

_SAMPLE_LINES = 1000
_SAMPLE_TOKENS = 50
_TOO_MANY_FOR_CHANCE = 8

_SURE_ID = re.compile(
    r"0\d|\d{4}|^[\w.-]+/[\w./-]{2,}\w$|\.(?:wav|flac|mp3|ogg|opus|sph)$"
    r"|^(?:utt|spk|(?:utterance|speaker|seg|sent|sample|file|rec|item|clip|id|test)[\d_-])",
    re.IGNORECASE,
)
# One character, an ARPAbet or TIMIT label, or a marker such as <sil>.
_LABEL = re.compile(
    r"\D|(?:a[aehowxy]|axr|e[hry]|i[hxy]|o[wy]|u[hwx])[012]?|[cdhjstz]h|ng|[dn]x|e[lmn]|hv|eng"
    r"|[bdgkpt]cl|ax-h|h#|epi|pau|sil|spn?|err|[<\[].*[>\]]",
    re.IGNORECASE,
)
_IPA_OR_XSAMPA = re.compile(
    r'[æçðøħŋœǀ-ǃ\u0250-\u036fβθχ\u1d00-\u1dbf{}@"\\`~?]|^.:$|\D:$|^\D\D?_[hwjd]$'
)
_NUMBER_SUFFIX = re.compile(r"\w\w[_-]\d+$")
_NUMBERED = re.compile(r"\d[):]?$|\d\d|\d[_.-]|^\d+[a-z]$", re.IGNORECASE)
_TONED = re.compile(r"[aeiouy\u00e0-\u02af][^\W\d]*[0-5]{1,3}$", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{3}|\w[\d./-]\w")


@dataclass(frozen=True)
class _Sample:
    path: Path
    numbers: list[int]
    firsts: list[str]
    """The first token of each line."""
    later: set[str]
    """The tokens that follow those."""
    tabbed: bool
    """Whether one tab sets the first token apart on every line."""
    two_columns: bool


def lines_have_ids(files: Mapping[Path, Sequence[str]], known_ids: Collection[str]) -> bool:
    """Decide for all `files` at once. `known_ids` come from files whose format has ids."""
    samples = [_sample(path, lines) for path, lines in files.items()]
    samples = [sample for sample in samples if sample.firsts]
    later = set().union(*(sample.later for sample in samples))
    verdicts = [_verdict(sample, later, known_ids) for sample in samples]
    if True in verdicts:
        for sample in samples:
            _refuse_lines_without_id(sample, later, known_ids)
        return True
    for sample, verdict in zip(samples, verdicts, strict=True):
        if verdict is None or (later and _openings_pair_up(samples)):
            sure = (index for index, first in enumerate(sample.firsts) if _SURE_ID.search(first))
            index = next(sure, 0)
            raise InputError(
                f"{sample.path}:{sample.numbers[index]}: cannot tell whether "
                f"{sample.firsts[index][:40]!r} is an id or the start of a transcript. Add "
                "--format kaldi if each line starts with an id, or --format lines if none does."
            )
    return False


def _sample(path: Path, lines: Sequence[str]) -> _Sample:
    numbered = list(islice(filled_lines(lines), _SAMPLE_LINES))
    split = [line.split(maxsplit=_SAMPLE_TOKENS)[:_SAMPLE_TOKENS] for _, line in numbered]
    spoken = [line for (_, line), tokens in zip(numbered, split, strict=True) if tokens[1:]]
    return _Sample(
        path,
        numbers=[number for number, _ in numbered],
        firsts=[tokens[0][:200] for tokens in split],
        later={token[:200] for tokens in split for token in tokens[1:]},
        tabbed=bool(spoken) and all(re.fullmatch(r"\S+\t[^\t]+", line) for line in spoken),
        two_columns=len(split) > 1 and all(len(tokens) == 2 for tokens in split),
    )


def _verdict(sample: _Sample, later: set[str], known_ids: Collection[str]) -> bool | None:
    """True for ids, False for transcripts, None where either is likely."""
    firsts = sample.firsts
    sure = [first for first in firsts if first in known_ids or _SURE_ID.search(first)]
    if _most(sure, firsts):
        return True
    if not later:
        return None if sure else False
    unlike_phones = [first for first in firsts if not _is_phonetic(first)]
    numbered = [first for first in unlike_phones if _NUMBERED.search(first)]
    if len(numbered) == len(firsts):
        return sample.tabbed or _numbered_verdict(firsts, later)
    if sample.tabbed:
        return True if _most(unlike_phones, firsts) else None
    if sure or (_most(numbered, firsts) and not _has_tones(later)):
        return None
    return None if _could_be_names(firsts, unlike_phones, later) else False


def _could_be_names(firsts: Sequence[str], unlike_phones: Sequence[str], later: set[str]) -> bool:
    """Whether lines open with a, b, c and so on, or with words where the rest are phones."""
    openings = "".join(first.rstrip(":").lower() for first in firsts[:9])
    several = len(firsts) > 1
    if several and (ascii_lowercase.startswith(openings) or digits[1:].startswith(openings)):
        return True
    later_words = [token for token in later if _WORD.search(token) and not _is_phonetic(token)]
    if len(later_words) * 4 >= len(later):
        return False
    if several and len(unlike_phones) == len(firsts) and later.isdisjoint(firsts):
        return True
    return _most([first for first in unlike_phones if _WORD.search(first)], firsts)


def _numbered_verdict(firsts: Sequence[str], later: set[str]) -> bool | None:
    if all(len(first) == 1 for first in firsts):
        counting = "".join(sorted(set(firsts)))
        return True if digits.startswith(counting) or digits[1:].startswith(counting) else None
    stems = {first.rstrip(digits) for first in firsts}
    one_line = len(firsts) == 1
    if not all(map(_TONED.search, firsts)):
        # On one line, `fat6` or `n_0` could be X-SAMPA.
        return None if one_line and re.fullmatch(r"[A-Za-z][A-Za-z_]+\d", firsts[0]) else True
    letter_series = len(stems) == 1 and len(min(stems)) == 1
    if not _has_tones(later):
        return True if letter_series or not one_line else None
    if letter_series:
        return None if one_line else True
    return None if len(stems) == 1 and not one_line else False


def _is_phonetic(token: str) -> bool:
    if _NUMBER_SUFFIX.search(token):
        return False
    return bool(_LABEL.fullmatch(token) or _IPA_OR_XSAMPA.search(token))


def _has_tones(tokens: Collection[str]) -> bool:
    return any(_TONED.search(token) and not _LABEL.fullmatch(token) for token in tokens)


def _openings_pair_up(samples: Sequence[_Sample]) -> bool:
    """Whether all files open with the same distinct words, in a way that sentences rarely do."""
    first, *others = (sample.firsts for sample in samples)
    distinct = {token for token in first if not _is_phonetic(token)}
    if not others or len(distinct) < len(first) or any(set(each) != distinct for each in others):
        return False
    reordered = any(each != first for each in others)
    return reordered or len(first) >= _TOO_MANY_FOR_CHANCE or samples[0].two_columns


def _refuse_lines_without_id(sample: _Sample, later: set[str], known_ids: Collection[str]) -> None:
    for number, first in zip(sample.numbers, sample.firsts, strict=True):
        if sample.tabbed or first in known_ids or _SURE_ID.search(first):
            continue
        if _is_phonetic(first) or (first in later and not _NUMBERED.search(first)):
            raise InputError(
                f"{sample.path}:{number}: other transcripts start with an id, and this one with "
                f"{first[:40]!r}. Give it an id, or add --format kaldi if that is one."
            )


def _most(some: Sequence[str], everything: Sequence[str]) -> bool:
    return len(some) * 2 > len(everything)
