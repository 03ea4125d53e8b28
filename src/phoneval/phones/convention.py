"""A convention: every choice that turns text into the phones that are compared."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from phoneval._version import VERSION
from phoneval.errors import InputError, unknown_name
from phoneval.phones.features import table_name

Side = Literal["reference", "hypothesis"]

ALPHABETS = ("ipa", "arpabet", "timit", "xsampa")
OPTIONS = {
    "stress": ("ignore", "score"),
    "tone": ("ignore", "score"),
    "silence": ("drop", "merge", "count"),
    "units": ("segments", "written"),
}


class _Rules(NamedTuple):
    alphabet: str | None
    """What the text is converted to before it is read; None leaves it as written."""
    adjustable: dict[str, str]
    """Each option that a user may set, with its default."""
    fixed: dict[str, str]


_TIMIT = _Rules(
    "timit", {"silence": "count"}, {"stress": "ignore", "tone": "ignore", "units": "written"}
)
CONVENTIONS = {
    "ipa": _Rules(
        "ipa", {"stress": "ignore", "tone": "ignore", "silence": "drop", "units": "segments"}, {}
    ),
    "prism": _Rules("ipa", {}, {"stress": "ignore", "silence": "drop"}),
    "arpabet": _Rules(
        "arpabet", {"stress": "ignore", "silence": "drop"}, {"tone": "ignore", "units": "written"}
    ),
    "timit61": _TIMIT,
    "timit48": _TIMIT,
    "timit39": _TIMIT,
    "tokens": _Rules(
        None, {"stress": "score", "silence": "count"}, {"tone": "score", "units": "written"}
    ),
}


@dataclass(frozen=True)
class Convention:
    """A named convention and its options. An option left as None takes that name's default.

    An alphabet left as None is the convention's own, and the text is checked against it.
    `mapping` replaces symbols on both sides before anything else is done.
    """

    name: str = "ipa"
    _: KW_ONLY
    stress: str | None = None
    tone: str | None = None
    silence: str | None = None
    units: str | None = None
    ref_alphabet: str | None = None
    hyp_alphabet: str | None = None
    mapping: Mapping[str, str] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if self.name not in CONVENTIONS:
            raise unknown_name("convention", self.name, CONVENTIONS)
        for option in OPTIONS:
            object.__setattr__(self, option, self._resolve(option))
        for alphabet in (self.ref_alphabet, self.hyp_alphabet):
            if alphabet is not None and alphabet not in ALPHABETS:
                raise unknown_name("alphabet", alphabet, ALPHABETS)
        if self.name == "tokens" and len({self.ref_alphabet, self.hyp_alphabet} - {None}) > 1:
            raise InputError(
                f"the tokens convention converts nothing, but the reference is {self.ref_alphabet} "
                f"and the hypothesis {self.hyp_alphabet}. Use --convention ipa or arpabet."
            )
        if self.mapping is not None and not (
            isinstance(self.mapping, Mapping)
            and all(old and isinstance(new, str) for old, new in self.mapping.items())
        ):
            raise InputError("a mapping is a dict from each symbol to the text that replaces it")

    def _resolve(self, option: str) -> str | None:
        rules = CONVENTIONS[self.name]
        given: str | None = getattr(self, option)
        if given is None:
            return (rules.adjustable | rules.fixed).get(option)
        if given not in OPTIONS[option]:
            raise unknown_name(f"{option} option", given, OPTIONS[option])
        if option not in rules.adjustable and given != rules.fixed.get(option):
            raise InputError(
                f"the {self.name} convention cannot do --{option} {given}. Use --convention ipa."
            )
        return given

    @classmethod
    def of(cls, convention: str | Convention, **options: Any) -> Convention:
        if isinstance(convention, Convention):
            return replace(convention, **options) if options else convention
        return cls(convention, **options)

    @property
    def adjustable(self) -> tuple[str, ...]:
        return tuple(CONVENTIONS[self.name].adjustable)

    @property
    def alphabet(self) -> str | None:
        return CONVENTIONS[self.name].alphabet

    @property
    def has_features(self) -> bool:
        return self.alphabet is not None

    def declared_alphabet(self, side: Side) -> str | None:
        return self.ref_alphabet if side == "reference" else self.hyp_alphabet

    def alphabet_of(self, side: Side) -> str | None:
        return self.alphabet and (self.declared_alphabet(side) or self.alphabet)

    def with_alphabets(self, reference: str | None, hypothesis: str | None) -> Convention:
        """Fill in the alphabets that the user left unset, from what the data declares."""
        return replace(
            self,
            ref_alphabet=self.ref_alphabet or reference,
            hyp_alphabet=self.hyp_alphabet or hypothesis,
        )

    @property
    def signature(self) -> str:
        parts = {"convention": self.name} | {name: getattr(self, name) for name in self.adjustable}
        if self.has_features:
            parts |= {"ref": self.alphabet_of("reference"), "hyp": self.alphabet_of("hypothesis")}
        if self.mapping:
            parts["mapping"] = short_hash(sorted(self.mapping.items()))
        parts |= {"features": table_name() if self.has_features else "none", "phoneval": VERSION}
        return "|".join(f"{name}:{value}" for name, value in parts.items())


def short_hash(content: object) -> str:
    """Name JSON-ready content in a signature."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:8]
