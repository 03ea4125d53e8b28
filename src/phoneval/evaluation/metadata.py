"""What is known of each utterance beside its transcript: speaker, language and any column."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from phoneval.errors import InputError, some, warn
from phoneval.formats.kaldi_text import read_keyed_lines
from phoneval.formats.table_transcripts import read_metadata
from phoneval.formats.text import loose_spelling
from phoneval.formats.transcript_set import Transcripts
from phoneval.scoring.tally import COLUMN_ALIASES

_KALDI_MAP = "utt2"


def gather_columns(
    reference: Transcripts, files: Sequence[Path], id_column: str | None
) -> dict[str, dict[str, str]]:
    """The reference's own columns, a Kaldi folder's maps, and then the user's `files`."""
    columns = _renamed(reference.columns)
    beside = []
    if reference.format == "kaldi" and reference.path.name == "text":
        maps = (reference.path.with_name(name) for name in ("utt2spk", "utt2lang"))
        beside = [path for path in maps if path.is_file()]
    for path in [*beside, *files]:
        for name, values in _renamed(_read_columns(path, id_column)).items():
            columns[name] = values
            missing = [id_ for id_ in reference.texts if id_ not in values]
            if len(missing) == len(reference.texts) and path in files:
                raise InputError(
                    f"{path} shares no id with {reference.path}. It has {some(values, 3)}; the "
                    f"reference has {some(missing, 3)}."
                )
            if missing:
                warn(f"{path} says nothing of {len(missing):,} utterances: {some(missing)}")
    for name in ("speaker", "language"):
        _warn_of_slips(name, columns.get(name, {}))
    return columns


def _warn_of_slips(name: str, values: Mapping[str, str]) -> None:
    """These columns decide the intervals unasked, so a slip in them would not be seen."""
    written = dict.fromkeys(values.values())
    if "" in written and len(written) > 1:
        blank = [id_ for id_, value in values.items() if not value]
        warn(
            f"the {name} is empty for {len(blank):,} of {len(values):,} utterances: {some(blank)}. "
            "If the cells were merged, fill each one."
        )
    spellings: dict[str, str] = {}
    twins = []
    for value in written:
        if (first := spellings.setdefault(loose_spelling(value), value)) != value:
            twins.append(f"{first!r} and {value!r}")
    if twins:
        warn(f"these are spelt differently, so each counts as a {name} of its own: {some(twins)}")


def _renamed(columns: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    renamed: dict[str, dict[str, str]] = {}
    for name, values in columns.items():
        alias = COLUMN_ALIASES.get(name, name)
        renamed[name if alias in columns or alias in renamed else alias] = values
    return renamed


def _read_columns(path: Path, id_column: str | None) -> dict[str, dict[str, str]]:
    if path.name.startswith(_KALDI_MAP) and not path.suffix:
        lines = read_keyed_lines(path)
        return {path.name.removeprefix(_KALDI_MAP): {id_: lines[id_].value for id_ in lines}}
    return read_metadata(path, id_column)
