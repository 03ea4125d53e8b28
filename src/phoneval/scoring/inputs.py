"""Pairing what a caller passed: strings, lists, or mappings by id."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from phoneval.errors import InputError, counted, first_few

BLANK_REFERENCES = ("score", "skip")

Texts = str | Iterable[str] | Mapping[str, str]


class Paired(NamedTuple):
    ids: Sequence[str]
    references: list[str]
    hypotheses: list[str]
    warnings: list[str]


def pair_up(references: Texts, hypotheses: Texts, other: str = "hypothesis") -> Paired:
    """Match mappings by id and lists by position. A list's ids count from 1."""
    if type(references) is str and type(hypotheses) is str:
        return Paired(["1"], [references], [hypotheses], [])
    if _shape(references) != _shape(hypotheses):
        raise InputError(
            "give two strings, two lists or two mappings by id, not "
            f"a {_shape(references)} and a {_shape(hypotheses)}"
        )
    if isinstance(references, Mapping) and isinstance(hypotheses, Mapping):
        paired = _pair_by_id(references, hypotheses, other)
    else:
        left, right = (
            [side] if isinstance(side, str) else list(side) for side in (references, hypotheses)
        )
        if len(left) != len(right):
            raise InputError(
                f"the reference has {len(left):,} utterances and the {other} {len(right):,}. "
                "Lists are paired by position, so they must be equally long."
            )
        paired = Paired([f"{number}" for number in range(1, len(left) + 1)], left, right, [])
    if not paired.ids:
        raise InputError("there are no utterances to score")
    return paired._replace(
        references=_plain_strings(paired.ids, paired.references, "reference"),
        hypotheses=_plain_strings(paired.ids, paired.hypotheses, other),
    )


def blank_positions(texts: Paired) -> list[int]:
    """The utterances whose reference is empty, as it is for a clip that nobody has transcribed."""
    if all(map(str.strip, texts.references)):
        return []
    return [position for position, text in enumerate(texts.references) if not text.strip()]


def without_blank_references(texts: Paired) -> Paired:
    kept = [position for position, text in enumerate(texts.references) if text.strip()]
    if not kept:
        raise InputError("every reference is blank, so --blank-references skip leaves nothing")
    ids, references, hypotheses = ([side[position] for position in kept] for side in texts[:3])
    return texts._replace(ids=ids, references=references, hypotheses=hypotheses)


def _shape(texts: object) -> str:
    if isinstance(texts, str):
        return "string"
    if isinstance(texts, Mapping):
        return "mapping"
    if isinstance(texts, Iterable) and not isinstance(texts, (bytes, set, frozenset)):
        return "list"
    raise InputError(f"transcripts are a string, a list or a mapping, not {type(texts).__name__}")


def _pair_by_id(references: Mapping[Any, str], hypotheses: Mapping[Any, str], other: str) -> Paired:
    ids = list(references)
    if ids == list(hypotheses):
        return Paired(ids, list(references.values()), list(hypotheses.values()), [])
    missing = [id_ for id_ in ids if id_ not in hypotheses]
    extra = [id_ for id_ in hypotheses if id_ not in references]
    if ids and len(missing) == len(ids):
        raise InputError(
            f"the reference and the {other} share no ids. The first has {first_few(ids, 3)}; "
            f"the second has {first_few(extra, 3) or 'none'}."
        )
    warnings = []
    if missing:
        warnings.append(
            f"no {other} for {len(missing):,} of {len(ids):,} utterances, which count as "
            f"deletions: {first_few(missing)}"
        )
    if extra:
        warnings.append(
            f"no reference for {counted(len(extra), 'utterance')}, left out: {first_few(extra)}"
        )
    texts = [hypotheses.get(id_, "") for id_ in ids]
    return Paired(ids, list(references.values()), texts, warnings)


def _plain_strings(ids: Sequence[str], texts: list[Any], side: str) -> list[str]:
    if set(map(type, texts)) == {str}:
        return texts
    for id_, text in zip(ids, texts, strict=True):
        if not isinstance(text, str):
            hint = (
                "Join its phones with spaces."
                if isinstance(text, (list, tuple))
                else "If pandas read it, pass dtype=str and keep_default_na=False."
            )
            raise InputError(f"the {side} of {id_} is {text!r:.60}, not text. {hint}")
    return ["".join(text) for text in texts]
