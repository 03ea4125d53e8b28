"""What is known of each utterance beside its transcript: speaker, language and any column."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from phoneval.columns import Columns, standard_names
from phoneval.errors import InputError, some, warn
from phoneval.formats.kaldi_text import read_keyed_lines
from phoneval.formats.table_transcripts import read_metadata
from phoneval.formats.transcript_set import Transcripts

_KALDI_MAP = "utt2"


def gather_columns(reference: Transcripts, files: Sequence[Path], id_column: str | None) -> Columns:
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
    ids = list(reference.texts)
    return Columns(ids, {name: list(map(values.get, ids)) for name, values in columns.items()})


def _renamed(columns: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """With standard names, so that one file's `utt2spk` replaces another's `speaker_id`."""
    roles = {name: role for role, name in standard_names(columns).items()}
    return {roles.get(name, name): values for name, values in columns.items()}


def _read_columns(path: Path, id_column: str | None) -> dict[str, dict[str, str]]:
    if path.name.startswith(_KALDI_MAP) and not path.suffix:
        lines = read_keyed_lines(path)
        return {path.name.removeprefix(_KALDI_MAP): {id_: lines[id_].value for id_ in lines}}
    return read_metadata(path, id_column)
