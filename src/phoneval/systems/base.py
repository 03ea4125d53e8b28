"""The one protocol behind every recogniser."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from phoneval.errors import InputError
from phoneval.records import Corpus, Prediction, Utterance, Waveform

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Clip:
    """What a system is given. Only the fields named in its `reads` are filled."""

    audio: Waveform
    text: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class Prompt:
    """A task put to an audio language model."""

    instruction: str
    request: str
    schema: Mapping[str, Any]
    """The JSON Schema of the answer."""
    examples: Sequence[tuple[Waveform, str]] = field(default=())
    """Earlier turns: a clip, and the reply that it should get."""


class System:
    """A recogniser. Until `load` it is cheap and picklable, and imports no model library."""

    name: str = ""
    gives: frozenset[str] = frozenset({"phones"})
    """Of `phones`, `times`, `hidden_states` and `answers`."""
    reads: frozenset[str] = frozenset({"audio"})
    """Of `audio`, `text` and `language`. Each enters the store's key."""
    alphabet: str = "ipa"
    batch_size: int = 1
    """How many clips a call should carry. `load` may raise it where that changes no result."""
    identity_is_complete: bool = True
    """False where the identity is a guess, so that stored output is checked before it is reused."""

    def identity(self) -> dict[str, Any]:
        """The model's revision and every setting that changes a result. Loads no model."""
        raise InputError(f"{self.name} needs an identity() method that gives its revision")

    def training_clips(self, utterances: Sequence[Utterance]) -> list[str]:
        """The ids of those that it is known to have been trained or validated on."""
        return []

    def trained_on(self, corpus: Corpus) -> bool:
        """Whether it is known to have been trained on any split of this corpus."""
        return False

    def check(self) -> None:
        """Raise NotReadyError, with the remedy, if `load` cannot succeed here."""

    def load(self, device: str) -> None:
        """Load the model once in this process, on `auto`, `cpu`, `cuda[:N]` or `mps`."""

    def transcribe(self, clips: Sequence[Clip]) -> list[Prediction]:
        raise InputError(f"{self.name} gives no phones")

    def hidden_states(self, clips: Sequence[Clip], layer: int | str) -> list[NDArray[np.float32]]:
        """One (layers, frames, width) array a clip. `layer` is an index, `last` or `all`."""
        raise InputError(f"{self.name} has no hidden states")

    def answer(self, clips: Sequence[Clip], prompt: Prompt) -> list[Prediction]:
        """Each prediction's text is the JSON object that the model replied with."""
        raise InputError(f"{self.name} answers no prompts")
