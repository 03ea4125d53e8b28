"""What an analysis gives back, and the files that it leaves in `OUT/results`."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from phoneval.errors import NotReadyError, require, unknown_name, warn
from phoneval.formats.results import save_result
from phoneval.formats.tables import write_csv
from phoneval.formats.writing import remove
from phoneval.scoring.notebook import data_frame

Record = Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class AnalysisResult:
    """Each key of the analysis's JSON is an attribute too."""

    _summary: Record
    _tables: Mapping[str, Sequence[Record]]
    files: Sequence[Path]
    """The JSON, then the tables and the figures."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._summary:
            raise AttributeError(f"this analysis has no {name!r}")
        return copy.deepcopy(self._summary[name])

    def to_dict(self) -> dict[str, Any]:
        return {**copy.deepcopy(dict(self._summary)), "files": list(map(str, self.files))}

    def to_frame(self, table: str = "") -> Any:
        """A pandas data frame of the main table, or of the one whose file ends in `-TABLE.csv`."""
        if table not in self._tables:
            raise unknown_name("table", table, filter(None, self._tables))
        return data_frame(self._tables[table])

    def __repr__(self) -> str:
        return f"<AnalysisResult {self._summary['kind']}: {self._summary['title']}>"


def publish(
    out: Path,
    kind: str,
    title: str,
    identity: object,
    summary: Record,
    tables: Mapping[str, Iterable[Record]],
    rows: Iterable[Record] | None = None,
) -> AnalysisResult:
    """Save the JSON, a CSV for each table that has rows, and the figure.

    A table's name ends its file's name; the main table's is empty.
    """
    saved = save_result(out, kind, title, identity, summary, rows)
    files = [saved.path]
    flattened = {name: [dict(_cells(each)) for each in table] for name, table in tables.items()}
    for name, flat in flattened.items():
        path = saved.path.with_name(f"{saved.path.stem}{name and '-'}{name}.csv")
        if flat:
            header = list(dict.fromkeys(column for record in flat for column in record))
            write_csv(path, header, (list(map(record.get, header)) for record in flat))
            files.append(path)
        else:
            remove(path)
    return AnalysisResult(saved.summary, flattened, files + _draw(kind, saved.summary, saved.path))


def _cells(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _cells(value, f"{prefix}{key}_")
        else:
            yield prefix + key, " ".join(map(str, value)) if isinstance(value, list) else value


def bounds(name: str, interval: Sequence[float] | None) -> dict[str, float | None]:
    """An interval as two columns of a table."""
    low, high = interval or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def _draw(kind: str, summary: Record, beside: Path) -> list[Path]:
    try:
        require("plots", "The figure", "matplotlib")
    except NotReadyError as error:
        warn(str(error))
        return []
    from phoneval.analyses.figures.style import save_figure

    return save_figure(import_module(f"phoneval.analyses.figures.{kind}").draw, summary, beside)
