"""What each probe reads, clip by clip, and the model that suits it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from phoneval.errors import PhonevalError
from phoneval.probes.models import RepresentationModel, TranscriptModel

SPECIAL_TOKENS = ("<pad>", "<unk>", "<bos>", "<eos>")
_UNKNOWN = SPECIAL_TOKENS.index("<unk>")
_TRAINING_BYTES_A_TOKEN = 48_000
_BYTES_KEPT_IN_MEMORY = 2**30


class Inputs(Protocol):
    keys: Sequence[str]
    """For each clip, text that changes whenever its input does."""
    record: dict[str, Any]
    """What is needed, beside the weights, to use the model again."""

    def model(self, outputs: int) -> nn.Module: ...

    def load(self, clip: int) -> Tensor: ...

    def memory(self, clip: int) -> int:
        """Roughly the bytes that a training step needs for this clip."""


def tokenise(transcript: str, vocabulary: Sequence[str]) -> Tensor:
    known = {token: number for number, token in enumerate(vocabulary)}
    return torch.tensor([known.get(character, _UNKNOWN) for character in transcript])


class Transcripts:
    def __init__(self, transcripts: Sequence[str], training: Sequence[int]) -> None:
        characters = {character for clip in training for character in transcripts[clip]}
        self._vocabulary = [*SPECIAL_TOKENS, *sorted(characters)]
        self._tokens = [tokenise(each, self._vocabulary) for each in transcripts]
        self.keys = transcripts
        self.record: dict[str, Any] = {"vocabulary": self._vocabulary}

    def model(self, outputs: int) -> nn.Module:
        return TranscriptModel(len(self._vocabulary), outputs)

    def load(self, clip: int) -> Tensor:
        return self._tokens[clip]

    def memory(self, clip: int) -> int:
        return len(self._tokens[clip]) * _TRAINING_BYTES_A_TOKEN


class HiddenStates:
    """Streamed from the store, but for a fixed amount that stays in memory between epochs."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._sizes = [path.stat().st_size for path in paths]
        self._kept: dict[int, Tensor] = {}
        self._room = _BYTES_KEPT_IN_MEMORY
        self._layers, _, self._width = _read(paths[0]).shape
        # The store names each file after the audio, the system and its settings.
        self.keys: Sequence[str] = [f"{path.parents[1].name}/{path.name}" for path in paths]
        self.record: dict[str, Any] = {"layers": self._layers, "width": self._width}

    def model(self, outputs: int) -> nn.Module:
        return RepresentationModel(self._layers, self._width, outputs)

    def load(self, clip: int) -> Tensor:
        if clip in self._kept:
            return self._kept[clip]
        states = torch.from_numpy(_read(self._paths[clip])).float()
        if states.shape[::2] != (self._layers, self._width):
            raise PhonevalError(
                f"{self._paths[clip]} holds hidden states of shape {tuple(states.shape)}, but "
                f"other clips have {self._layers} layers of width {self._width}"
            )
        if states.nbytes <= self._room:
            self._kept[clip] = states
            self._room -= states.nbytes
        return states

    def memory(self, clip: int) -> int:
        return 2 * self._sizes[clip]  # The store holds most in half precision.


def _read(path: Path) -> Any:
    try:
        return np.load(path, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise PhonevalError(f"{path} is damaged. Delete it and run this again.") from error
