"""Telling a transcript file's format from its suffix or, failing that, its first lines."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from phoneval.errors import InputError
from phoneval.formats.sclite import uncommented_lines
from phoneval.formats.tables import JSON_OBJECT_START, JSON_SUFFIXES

FORMATS = ("lines", "kaldi", "trn", "ctm", "csv", "tsv", "jsonl", "textgrid", "elan", "phn")
TABLE_FORMATS = ("csv", "tsv", "jsonl")
RECORDING_FORMATS = {".textgrid": "textgrid", ".eaf": "elan", ".phn": "phn"}
"""By suffix, the formats whose files hold one recording each."""
ID_COLUMNS = ("id", "utt_id", "uttid", "utterance_id", "utt")

_BY_SUFFIX = {
    **RECORDING_FORMATS,
    **dict.fromkeys(JSON_SUFFIXES, "jsonl"),
    ".trn": "trn",
    ".ctm": "ctm",
    ".csv": "csv",
}
_SAMPLE_LINES = 100
_CTM_LINE = re.compile(r"\S+\s+\S+\s+\d+(?:\.\d+\s+[\d.]+|\s+\d+\.\d+)\s+\S")
_TIMED_LINE = re.compile(r"\d[\d.]*\s+\d[\d.]{2,}(?:\s|$)")
_LAST_IN_PARENTHESES = re.compile(r"(?<!\S)\(([A-Za-z0-9][^()]*)\)$")
_ID_THEN_SEPARATOR = re.compile(r"[A-Za-z_./-]*\d[\w./-]*[,;|]")
_HEADERLESS_ROW = re.compile(r"[^\s\d]*\d\S*\t[^\t]*")


def format_by_suffix(path: Path) -> str | None:
    """None where the content must decide: a `.tsv` with no header is Kaldi text."""
    if path.suffix.lower() == ".stm":
        raise InputError(f"{path} is in sclite's STM format. Convert it to trn or CTM.")
    return _BY_SUFFIX.get(path.suffix.lower())


def format_by_content(path: Path, lines: Iterable[str]) -> str | None:
    """None for plain lines and Kaldi text, which are told apart over all the files together."""
    sample = [line for _, line in islice(uncommented_lines(lines), _SAMPLE_LINES)]
    if not sample:
        return None
    if "ooTextFile" in sample[0]:
        return "textgrid"
    if JSON_OBJECT_START.match(sample[0]):
        return "jsonl"
    if path.suffix.lower() == ".tsv":
        return None if all(map(_HEADERLESS_ROW.fullmatch, sample[:2])) else "tsv"
    for line in sample[:3]:
        names = [name.strip(' "').replace(" ", "_") for name in re.split("[\t,;]", line.lower())]
        if len(names) > 1 and set(names) & {*ID_COLUMNS, "text", "reference", "hypothesis"}:
            return "tsv" if "\t" in line else "csv"
    return _format_of_lines(path, sample)


def _format_of_lines(path: Path, sample: Sequence[str]) -> str | None:
    if sample[0].split()[0].lower() in ID_COLUMNS or all(map(_ID_THEN_SEPARATOR.match, sample)):
        raise InputError(
            f"{path} looks like a table, which needs a header such as id,text and commas or tabs "
            "between its columns. If it is not one, add --format lines or --format kaldi."
        )
    if any(map(_CTM_LINE.match, sample)):
        return "ctm"
    if all(map(_TIMED_LINE.match, sample)):
        raise InputError(
            f"{path} seems to start its lines with two times. Add --format phn if they count "
            "samples at 16 kHz; otherwise convert it to CTM or a TextGrid."
        )
    endings = [found[1] for line in sample if (found := _LAST_IN_PARENTHESES.search(line))]
    numbered = [ending for ending in endings if re.search(r"\d", ending) and len(ending) > 1]
    if len(numbered) * 2 > len(sample):
        return "trn"
    if len(endings) == len(sample):
        raise InputError(
            f"{path}: cannot tell whether ({endings[0][:40]}) is an id or part of a transcript. "
            "Add --format trn if it is an id, or else --format lines or --format kaldi."
        )
    return None
