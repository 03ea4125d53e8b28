"""Telling a transcript file's format from its suffix or, failing that, its first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from phoneval.errors import InputError
from phoneval.formats.sclite import uncommented_lines
from phoneval.formats.tables import JSON_OBJECT_START, JSON_SUFFIXES

FORMATS = ("lines", "kaldi", "trn", "ctm", "csv", "tsv", "jsonl", "textgrid", "elan", "phn")
TABLE_FORMATS = ("csv", "tsv", "jsonl")
RECORDING_FORMATS = {".textgrid": "textgrid", ".eaf": "elan", ".phn": "phn"}
"""By suffix, the formats whose files hold one recording each."""
ID_COLUMNS = ("id", "utt_id", "uttid", "utterance_id", "utt")
FILE_COLUMNS = ("file", "filename", "file_name", "audio", "path", "wav", "key", "item")
TEXT_COLUMNS = ("text", "transcript", "transcription", "phones", "phonemes", "ipa")
ROLE_COLUMNS = {
    "ref": ("reference", "ref"),
    "hyp": ("hypothesis", "hyp", "prediction", "pred"),
    "canonical": ("canonical",),
}
"""By the word that the role has in its option, such as --ref-column."""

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
_WORD_THEN_SEPARATOR = re.compile(r"[A-Za-z][A-Za-z'_.-]+[,;]")
_TAB_IN_TRANSCRIPT = re.compile(r"\S+\s+\S.*\t")
_SPELLING_OR_GLOSS = re.compile(
    r"\S+\s+[A-Za-z][A-Za-z' ]+\W*\s(?:/.+/|\[.+\])$|.+\s‘[A-Za-z][A-Za-z ]+’$"
)
_ROW_FORMS = (_ID_THEN_SEPARATOR, _WORD_THEN_SEPARATOR, _SPELLING_OR_GLOSS)
_COMMENT = re.compile(r"#+ ?[A-Za-z]{3}")
_TRANSCRIPT_HEADINGS = {*TEXT_COLUMNS, *chain(*ROLE_COLUMNS.values()), "target", "actual"}
_HEADINGS = {*_TRANSCRIPT_HEADINGS, *ID_COLUMNS, *FILE_COLUMNS, "name", "word", "utterance"}
_OR_NAME_THE_FORMAT = "If it is not one, add --format lines or --format kaldi."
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
    if sample[0].startswith("{\\rtf"):
        raise InputError(f"{path} is rich text (RTF). Save it as plain text, in UTF-8.")
    if "ooTextFile" in sample[0]:
        return "textgrid"
    if JSON_OBJECT_START.match(sample[0]):
        return "jsonl"
    if path.suffix.lower() == ".tsv":
        return None if all(map(_HEADERLESS_ROW.fullmatch, sample[:2])) else "tsv"
    for line in sample[:3]:
        names = [name.strip(' "').replace(" ", "_") for name in re.split("[\t,;]", line.lower())]
        is_header = len(names) > 1 and set(names) & {*ID_COLUMNS, "text", "reference", "hypothesis"}
        if is_header or _TRANSCRIPT_HEADINGS.intersection(names[1:]):
            return "tsv" if "\t" in line else "csv"
    if not (found := _format_of_lines(path, sample)):
        _refuse_more_than_transcripts(path, sample)
    return found


def _format_of_lines(path: Path, sample: Sequence[str]) -> str | None:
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


def _refuse_more_than_transcripts(path: Path, sample: Sequence[str]) -> None:
    """Headings, comments and spellings match on both sides, so they would lower the error rate."""
    # Phones may be separated by tabs too, but their number varies from line to line.
    tabs = Counter(line.count("\t") for line in sample if _TAB_IN_TRANSCRIPT.match(line))
    rows = max(
        *tabs.values(),
        *(sum(bool(form.match(line)) for line in sample) for form in _ROW_FORMS),
    )
    if sample[0].split()[0].lower() in ID_COLUMNS or rows * 2 > len(sample):
        raise InputError(
            f"{path} looks like a table, which needs a header such as id,text and commas or tabs "
            f"between its columns. {_OR_NAME_THE_FORMAT}"
        )
    words = set(sample[0].lower().rstrip(":").split())
    if words <= _HEADINGS and words & _TRANSCRIPT_HEADINGS:
        raise InputError(
            f"{path}: {sample[0]!r} looks like a heading, so delete its line. {_OR_NAME_THE_FORMAT}"
        )
    # Where most lines start with #, it marks the edge of a word.
    comments = list(filter(_COMMENT.match, sample))
    if comments and sum(line.startswith("#") for line in sample) * 2 <= len(sample):
        raise InputError(
            f"{path}: {comments[0][:40]!r} looks like a comment, so delete its line. "
            f"{_OR_NAME_THE_FORMAT}"
        )
