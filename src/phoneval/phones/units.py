"""What reading a text yields: units, and a note on each character that is not scored as typed."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, NamedTuple

from phoneval.phones.convention import Convention

Action = Literal["repaired", "derived", "set aside", "reported", "lost"]


class Note(NamedTuple):
    action: Action
    rule: str
    symbol: str

    @property
    def needs_attention(self) -> bool:
        return self.action in ("reported", "lost")


class Kind(Enum):
    PHONE = auto()
    SILENCE = auto()
    AHEAD = auto()
    """Stress, or a step in pitch, which belongs to the next vowel."""
    BEHIND = auto()
    """Tone written after its syllable."""
    TIE = auto()
    SPACE = auto()
    WORD_END = auto()


class Unit(NamedTuple):
    kind: Kind
    label: str = ""
    """The phone without its stress and tone."""
    sound: str = ""
    """The IPA that gives it its features."""
    stress: str = ""
    """An ARPAbet stress digit, where one is known."""
    tone: str = ""


SPACE = Unit(Kind.SPACE)
WORD_END = Unit(Kind.WORD_END)


@dataclass(slots=True)
class Reading:
    units: list[Unit] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def note(self, action: Action, rule: str, symbol: str) -> None:
        self.notes.append(Note(action, rule, symbol))


class Reader:
    """The rules of one convention.

    `read` handles any text. For speed, a corpus is first cut into short pieces by the state
    machine `step`, and each distinct piece is read once. So `step` may cut only where reading the
    two halves apart gives the same as reading them together. This one cuts after white space.
    """

    start: Hashable = False

    def __init__(self, convention: Convention) -> None:
        self.convention = convention

    def step(self, state: Any, character: str) -> tuple[bool, Hashable]:
        """Whether `character` starts a new piece, and the state after it."""
        is_space = character.isspace()
        return state and not is_space, is_space

    def read(self, text: str) -> Reading:
        raise NotImplementedError

    def scored_label(self, unit: Unit) -> str:
        """The label by which two phones are equal or not."""
        return unit.label

    def add_silence(self, reading: Reading, label: str, written: str) -> None:
        reading.units.append(Unit(Kind.SILENCE, label))
        if self.convention.silence == "drop":
            reading.note("set aside", "silence", written)
