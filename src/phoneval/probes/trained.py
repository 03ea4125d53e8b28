"""A saved transcript probe, opened for attribution."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from phoneval.probes.inputs import tokenise
from phoneval.probes.models import TranscriptModel, losses
from phoneval.probes.saving import load_arrays
from phoneval.probes.targets import Classes, Target


class Example(NamedTuple):
    id: str
    transcript: str
    """One token a character."""
    truth: Any
    """As in the result's rows."""


class TrainedProbe:
    """On the CPU, with dropout off and weights frozen. `examples` are the test clips."""

    def __init__(self, path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
        record, saved = load_arrays(path, "weights")
        self.vocabulary: list[str] = record["vocabulary"]
        self.target = Target.from_dict(record["target"])
        with torch.random.fork_rng():
            self.model = TranscriptModel(len(self.vocabulary), self.target.outputs)
        self.model.load_state_dict({k: torch.tensor(v) for k, v in saved["weights"].items()})
        self.model.eval().requires_grad_(False)
        self.examples = [
            Example(row["id"], row["transcript"], row["truth"])
            for row in rows
            if row["transcript"] is not None
        ]

    def embed(self, transcript: str) -> Tensor:
        """The (characters, 128) embeddings, for `model.from_embeddings` and `losses`."""
        embeddings: Tensor = self.model.embedding(tokenise(transcript, self.vocabulary))
        return embeddings

    def losses(self, embeddings: Tensor, lengths: Sequence[int], truths: Sequence[Any]) -> Tensor:
        """The training loss of each example in a padded (examples, characters, 128) batch."""
        if isinstance(self.target, Classes):
            truths = [self.target.classes.index(name) for name in truths]
        labels = torch.from_numpy(self.target.encode(np.array(truths)))
        return losses(self.target.name, self.model.from_embeddings(embeddings, lengths), labels)
