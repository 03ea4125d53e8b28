"""lhotse's nested records, as the flat rows of a table."""

from collections.abc import Iterator
from typing import Any

from phoneval.errors import InputError

Record = dict[str, Any]
"""One line of JSON."""


def is_lhotse_record(record: Record) -> bool:
    is_cut = str(record.get("type")).endswith("Cut") and "id" in record
    return is_cut or ("id" in record and ("recording_id" in record or "sources" in record))


def lhotse_rows(record: Record, place: str) -> Iterator[Record]:
    """A row for a supervision, a recording, or each supervision of a cut."""
    try:
        if "recording_id" in record:
            yield _supervision(record)
        elif "sources" in record:
            yield {**record, **_audio(record)}
        elif "supervisions" not in record:
            raise InputError(f"{place}: this cut mixes or pads recordings. Give plain cuts.")
        else:
            audio = _audio(record.get("recording") or {})
            for each in record["supervisions"]:
                # A supervision is timed from the start of its cut.
                start = round(record["start"] + each["start"], 9)
                yield {**_supervision(each), **audio, "start": start}
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{place}: this is not a whole lhotse record ({error!r}).") from None


def _supervision(record: Record) -> Record:
    """Recipes keep phones and labels under `custom`."""
    custom = record.get("custom")
    return {**custom, **record} if isinstance(custom, dict) else record


def _audio(recording: Record) -> Record:
    """Nothing unless the recording is one file as it stands."""
    match recording.get("sources"):
        case [{"type": "file", "source": str(path)}] if not recording.get("transforms"):
            return {"audio": path}
    return {}
