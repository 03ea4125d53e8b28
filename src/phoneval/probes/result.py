"""A probe's result, fresh or read back from `OUT/results`."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from phoneval.errors import InputError, require
from phoneval.formats.results import SavedResult
from phoneval.scoring.notebook import data_frame

if TYPE_CHECKING:
    from phoneval.probes.trained import TrainedProbe


@dataclass(frozen=True, repr=False)
class ProbeResult:
    saved: SavedResult
    _rows: list[dict[str, Any]] | None = field(default=None, kw_only=True, compare=False)
    """A fresh result keeps its own, since a rerun replaces the file."""

    @property
    def metric(self) -> str:
        return str(self.saved.summary["metric"])

    @property
    def mean(self) -> float:
        return float(self.saved.summary["mean"])

    @property
    def sd(self) -> float | None:
        sd: float | None = self.saved.summary["sd"]
        return sd

    @property
    def seeds(self) -> list[float]:
        """Each seed's score."""
        return list(self.saved.summary["seeds"])

    @property
    def baselines(self) -> dict[str, float]:
        return dict(self.saved.summary["baselines"])

    @property
    def flags(self) -> dict[str, str]:
        return dict(self.saved.summary["flags"])

    @property
    def failed(self) -> dict[str, str]:
        return dict(self.saved.summary["failed"])

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(dict(self.saved.summary))

    def rows(self) -> list[dict[str, Any]]:
        """One for each test clip."""
        return list(self.saved.rows()) if self._rows is None else copy.deepcopy(self._rows)

    def to_frame(self) -> Any:
        return data_frame(self.rows())

    def trained(self, *, seed: int = 1) -> TrainedProbe:
        """The transcript probe that was trained with this seed."""
        summary = self.saved.summary
        if summary["probe"] != "transcript":
            raise InputError(f"this is a {summary['probe']} result, not a transcript probe's")
        if not 1 <= seed <= len(summary["runs"]):
            raise InputError(f"there is no seed {seed}: this result has 1 to {len(self.seeds)}")
        require("probes", "A trained probe", "torch")
        from phoneval.probes.trained import TrainedProbe

        out = self.saved.path.parents[1]
        return TrainedProbe(out / summary["runs"][seed - 1]["file"], self.rows())

    def __repr__(self) -> str:
        return f"<ProbeResult {self.saved.summary['title']}: {self.metric} {self.mean:.1f}>"
