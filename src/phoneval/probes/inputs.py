"""What a probe reads of each clip: the characters of a transcript, or stored hidden states."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from phoneval.errors import PhonevalError
from phoneval.probes.metrics import Array

SPECIAL_TOKENS = ("<pad>", "<unk>", "<bos>", "<eos>")
_UNKNOWN = SPECIAL_TOKENS.index("<unk>")
_TRAINING_BYTES_PER_TOKEN = 48_000


class Inputs(Protocol):
    """Small and picklable, since workers are sent it."""

    keys: Sequence[str]
    """For each clip, text that changes whenever its input does."""

    def load(self, clip: int) -> Tensor: ...

    def memory(self, clip: int) -> int:
        """Roughly the bytes that a training step needs for this clip."""


def tokenise(transcript: str, vocabulary: Sequence[str]) -> Tensor:
    known = {token: number for number, token in enumerate(vocabulary)}
    return torch.tensor([known.get(character, _UNKNOWN) for character in transcript])


class Transcripts:
    def __init__(self, transcripts: Sequence[str], training: Sequence[int]) -> None:
        characters = {character for clip in training for character in transcripts[clip]}
        self.vocabulary = [*SPECIAL_TOKENS, *sorted(characters)]
        self.keys = transcripts

    def load(self, clip: int) -> Tensor:
        return tokenise(self.keys[clip], self.vocabulary)

    def memory(self, clip: int) -> int:
        return len(self.keys[clip]) * _TRAINING_BYTES_PER_TOKEN


class HiddenStates:
    """A (layers, frames, width) array for each clip. `layer` picks one of the stored layers."""

    def __init__(self, paths: Sequence[Path], layer: int | None = None) -> None:
        self._paths = [path.absolute() for path in paths]
        self._layer = layer
        self._stored_layers, _, self.width = _read(paths[0]).shape
        self.layers = self._stored_layers if layer is None else 1
        self._sizes = [path.stat().st_size * self.layers // self._stored_layers for path in paths]
        # The store names each file after the audio, the system and its settings.
        ending = "" if layer is None else f"[{layer}]"
        self.keys: Sequence[str] = [f"{p.parents[1].name}/{p.name}{ending}" for p in paths]

    def frames(self, clip: int) -> int:
        return int(_read(self._paths[clip]).shape[1])

    def load(self, clip: int) -> Tensor:
        states = _read(self._paths[clip])
        if states.shape[::2] != (self._stored_layers, self.width):
            raise PhonevalError(
                f"{self._paths[clip]} holds hidden states of shape {states.shape}, but other clips "
                f"have {self._stored_layers} layers of width {self.width}"
            )
        chosen = states if self._layer is None else states[self._layer][None]
        return torch.from_numpy(np.array(chosen)).float()

    def memory(self, clip: int) -> int:
        return 2 * self._sizes[clip]  # The store holds most in half precision.


def _read(path: Path) -> Array:
    try:
        states: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise PhonevalError(f"{path} is damaged. Delete it and run this again.") from error
    return states
