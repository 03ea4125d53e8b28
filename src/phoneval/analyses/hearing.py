"""Having one or several systems hear a corpus."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from phoneval.errors import InputError
from phoneval.formats.scoring.sources import numbered
from phoneval.probes.answers import failures
from phoneval.records import Corpus, Prediction, Utterance
from phoneval.running.execution import Execution, ShardFinished
from phoneval.running.inference import transcribe
from phoneval.running.run import corpus_identity, settings_as_text
from phoneval.running.streams import printing_to_stderr
from phoneval.systems import System, find_system

AnySystem: TypeAlias = str | System | Callable[..., Any]
Data: TypeAlias = str | os.PathLike[str] | Corpus
Predictions: TypeAlias = Mapping[str, Mapping[str, Prediction]]
"""By system, and then by clip."""


@dataclass(frozen=True)
class Panel:
    systems: Mapping[str, System]
    """By a name that tells them apart."""
    settings: Mapping[str, str]
    identity: object

    @classmethod
    def of(
        cls, systems: AnySystem | Sequence[AnySystem], settings: Mapping[str, Any] | None
    ) -> "Panel":
        given: list[Any] = list(systems) if isinstance(systems, (list, tuple)) else [systems]
        if not given:
            raise InputError("give at least one system")
        with printing_to_stderr():  # A user's module may print as it is imported.
            found = [find_system(each, settings) for each in given]
            # As in a run, a name means one system, and objects may share a name.
            identity = [
                [system.name, None if isinstance(each, str) else system.identity()]
                for each, system in zip(given, found, strict=True)
            ]
        named = dict(zip(numbered([each.name for each in found]), found, strict=True))
        as_text = settings_as_text(settings or {})
        return cls(named, as_text, [identity, as_text])

    def hear(
        self, utterances: Sequence[Utterance], out: Path, execution: Execution | None
    ) -> Predictions:
        predictions = {}
        shards: list[ShardFinished] = []
        for name, system in self.systems.items():
            try:
                predictions[name] = transcribe(system, utterances, out, execution)
            except ShardFinished as finished:  # The other systems have their share to do too.
                shards.append(finished)
        if shards:
            failed = {clip: why for each in shards for clip, why in each.failed.items()}
            raise ShardFinished(shards[0].shard, sum(each.utterances for each in shards), failed)
        return predictions

    def on(self, corpus: Corpus) -> tuple[str, list[object]]:
        """The title and the identity of a result."""
        title = f"{', '.join(self.systems)} on {corpus.name}"
        return title, [self.identity, corpus_identity(corpus)]

    def facts(self, corpus: Corpus, predictions: Predictions) -> dict[str, Any]:
        return {
            "settings": dict(self.settings),
            "corpus": corpus.name,
            "credit": corpus.credit,
            "data": dict(corpus.source),
            "subset": corpus.source.get("limit") is not None,
            "failed": {
                f"{clip} ({name})" if len(predictions) > 1 else clip: why
                for name, heard in predictions.items()
                for clip, why in failures(heard).items()
            },
        }
