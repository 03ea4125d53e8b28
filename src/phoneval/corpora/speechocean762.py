"""speechocean762: Kaldi folders for its two splits, and the raters' scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from phoneval.corpora.kaldi import read_values
from phoneval.corpora.request import Request
from phoneval.errors import InputError
from phoneval.formats.audio import AudioFile
from phoneval.formats.kaldi_text import read_keyed_lines
from phoneval.formats.tables import read_table
from phoneval.formats.text import parse_json, read_text
from phoneval.records import Utterance

_SENTENCE_SCORES = ("accuracy", "fluency", "prosodic", "total")


class _Scores(NamedTuple):
    phones: str
    labels: dict[str, Any]


def read(request: Request) -> Iterator[Utterance]:
    request.accept_roles([])
    root = request.path.absolute()
    splits = [split for split in ("train", "test") if (root / split / "wav.scp").exists()]
    upstream, stand_in = root / "resource/scores.json", root / "resource/scores.tsv"
    if not splits or not (upstream.exists() or stand_in.exists()):
        raise request.mismatch("train/wav.scp, test/wav.scp and resource/scores.json")
    scores = _read_json(upstream) if upstream.exists() else _read_tsv(stand_in)
    for split in splits:
        folder = root / split
        texts, speakers, ages, genders = (
            read_values(folder / name) for name in ("text", "utt2spk", "spk2age", "spk2gender")
        )
        for name, (location, line) in read_keyed_lines(folder / "wav.scp").items():
            origin = f"{folder / 'wav.scp'}:{line}"
            if name not in scores or name not in speakers:
                raise InputError(f"{origin}: {name} is missing from the scores or from utt2spk")
            speaker, labels = speakers[name], dict(scores[name].labels)
            if ages.get(speaker, "").isdecimal():
                labels["age"] = int(ages[speaker])
            if speaker in genders:
                labels["gender"] = genders[speaker]
            yield Utterance(
                id=name,
                audio=AudioFile(root / location),
                reference=scores[name].phones,
                canonical=scores[name].phones,
                text=texts.get(name),
                language=request.entry.language,
                speaker=speaker,
                split=split,
                labels=labels,
                origin=origin,
            )


def _read_json(path: Path) -> dict[str, _Scores]:
    sentences = parse_json(read_text(path), path)
    if not isinstance(sentences, dict):
        raise InputError(f"{path} should be one object, with a key for each sentence")
    scores = {}
    for name, sentence in sentences.items():
        try:
            words = sentence["words"]
            phones = [phone for word in words for phone in _listed(word["phones"])]
            marks = [mark for word in words for mark in word["phones-accuracy"]]
            scores[name] = _scores(phones, marks, sentence)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{path}: the scores of {name} are malformed ({error})") from None
    return scores


def _read_tsv(path: Path) -> dict[str, _Scores]:
    table = read_table(path)
    scores = {}
    for name, row in zip(table.cells("utt_id"), table.rows, strict=True):
        try:
            scores[name] = _scores(row["phones"].split(), row["phone_scores"].split(), row)
        except (KeyError, ValueError) as error:
            raise InputError(f"{path}:{row.line}: the scores are malformed ({error})") from None
    return scores


def _listed(phones: str | list[str]) -> list[str]:
    """Releases differ: a word's phones are one string or a list."""
    return phones.split() if isinstance(phones, str) else phones


def _scores(phones: list[str], marks: list[Any], sentence: Any) -> _Scores:
    if len(phones) != len(marks):
        raise ValueError(f"{len(phones)} phones and {len(marks)} phone scores")
    labels: dict[str, Any] = {"phone_scores": list(map(float, marks))}
    for name in _SENTENCE_SCORES:
        score = float(sentence[name])
        labels[name] = int(score) if score.is_integer() else score
    return _Scores(" ".join(phones), labels)
