"""Probes and their checkpoints on disk: named arrays and one JSON record, never a pickle."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from phoneval.errors import InputError
from phoneval.formats.results import check_format
from phoneval.formats.writing import atomic
from phoneval.probes.metrics import Array

PROBE_FORMAT = 1
Groups = Mapping[str, Mapping[str, Array]]


def save_arrays(path: Path, record: Mapping[str, Any], groups: Groups) -> None:
    arrays: dict[str, Any] = {
        f"{group}/{name}": array for group, named in groups.items() for name, array in named.items()
    }
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, record=json.dumps({**record, "format": PROBE_FORMAT}), **arrays)


def load_arrays(path: Path, *wanted: str) -> tuple[dict[str, Any], Groups]:
    """The record, and the `wanted` groups of arrays."""
    with path.open("rb") as file:
        try:
            # All is read, so that the archive's checksums are all checked.
            arrays = dict(np.load(file, allow_pickle=False))
            record = dict(json.loads(str(arrays.pop("record"))))
        except Exception as error:  # The readers of zip and npy share no class of errors.
            raise _damaged(path) from error
    check_format(record.pop("format", None), PROBE_FORMAT, path)
    groups: dict[str, dict[str, Array]] = {group: {} for group in wanted}
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        if group in groups:
            groups[group][name] = array
    if not all(groups.values()):
        raise _damaged(path)
    return record, groups


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Delete it, and the probe is trained again.")
