"""What a run gives back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phoneval.records import Corpus, Prediction
from phoneval.running.inference import failures
from phoneval.running.store import Entry
from phoneval.scoring.notebook import data_frame
from phoneval.scoring.score import Score

_SCORE_NAMES = (
    "per",
    "pfer",
    "reference_phones",
    "substitutions",
    "deletions",
    "insertions",
    "signature",
)


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """Has the score's `per`, `pfer`, counts and `signature` too: None without references."""

    system: str
    corpus: Corpus = field(repr=False)
    score: Score | None
    transcripts: Path
    """A CSV file of what the system wrote, beside the references."""
    _entries: Mapping[str, Entry] = field(repr=False)
    _about_system: Mapping[str, Any] = field(repr=False)

    def __getattr__(self, name: str) -> Any:
        if name not in _SCORE_NAMES:
            raise AttributeError(f"a run's result has no attribute {name!r}")
        return None if self.score is None else getattr(self.score, name)

    @property
    def utterances(self) -> int:
        """How many were scored."""
        return 0 if self.score is None else self.score.utterances

    @property
    def predictions(self) -> dict[str, Prediction]:
        return {name: entry.prediction for name, entry in self._entries.items()}

    @property
    def failed(self) -> dict[str, str]:
        """Why each failed utterance failed, by id."""
        return failures(self._entries)

    def to_dict(self) -> dict[str, Any]:
        unscored = {**dict.fromkeys(_SCORE_NAMES), "utterances": 0}
        scored = unscored if self.score is None else self.score.to_dict()
        return {**scored, **self.facts(), "transcripts": str(self.transcripts)}

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each scored utterance, or else for each transcript."""
        if self.score is not None:
            return self.score.to_frame()
        return data_frame(
            {"id": name, "hypothesis": each.text} for name, each in self.predictions.items()
        )

    def _repr_html_(self) -> str | None:
        return None if self.score is None else self.score._repr_html_()

    def facts(self) -> dict[str, Any]:
        """All that there is to say of the run, apart from its score."""
        entries = self._entries.values()
        heard = {entry.key: entry for entry in entries if not entry.failed}.values()
        usage: Counter[str] = Counter()
        for entry in heard:
            counts = entry.prediction.details.get("usage")
            if isinstance(counts, Mapping):
                usage.update({name: n for name, n in counts.items() if isinstance(n, int)})
        return {
            "system": self.system,
            **self._about_system,
            "corpus": self.corpus.name,
            "credit": self.corpus.credit,
            "data": dict(self.corpus.source),
            "subset": self.corpus.source.get("limit") is not None,
            "clips": len(entries),
            "failed": self.failed,
            "outcomes": dict(
                sorted(Counter(entry.prediction.outcome for entry in entries).items())
            ),
            "usage": dict(sorted(usage.items())),
            "audio_seconds": sum(entry.audio_seconds for entry in heard),
            "inference_seconds": sum(entry.inference_seconds for entry in heard),
        }
