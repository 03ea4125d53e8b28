"""Probes and their checkpoints on disk: named arrays and one JSON record, never a pickle."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from phoneval.errors import InputError
from phoneval.formats.atomic import replacing
from phoneval.formats.results import check_format
from phoneval.probes.metrics import Array

PROBE_FORMAT = 1
Groups = Mapping[str, Mapping[str, Array]]


def save_arrays(path: Path, record: Mapping[str, Any], groups: Groups) -> None:
    arrays: dict[str, Any] = {
        f"{group}/{name}": array for group, named in groups.items() for name, array in named.items()
    }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, record=json.dumps({**record, "format": PROBE_FORMAT}), **arrays)


def load_arrays(path: Path, *wanted: str) -> tuple[dict[str, Any], Groups]:
    """The record, and the `wanted` groups of arrays."""
    groups: dict[str, dict[str, Array]] = {group: {} for group in wanted}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            record = dict(json.loads(str(saved["record"])))
            check_format(record.pop("format", None), PROBE_FORMAT, path)
            for key in saved:
                group, _, name = key.partition("/")
                if group in groups:
                    groups[group][name] = saved[key]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged. Delete it, and the probe is trained again."
        ) from error
    return record, groups
