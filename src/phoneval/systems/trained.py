"""`trained:DIR`: a recogniser that the phone probe saved, and the format of its folder."""

from __future__ import annotations

import hashlib
import io
import json
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from phoneval._version import VERSION
from phoneval.errors import InputError, first_few, require, warn
from phoneval.formats.audio_overlap import overlapping, recording_spans
from phoneval.formats.text import read_text
from phoneval.formats.writing import atomic, replacing, write_text
from phoneval.phones.convention import OPTIONS, Convention
from phoneval.records import SAMPLE_RATE, Corpus, Interval, Prediction, Utterance, Waveform
from phoneval.results import JsonObject, check_format, convert, to_json
from phoneval.systems.base import BuiltIn, Clip, System
from phoneval.systems.ctc import Vocabulary
from phoneval.systems.inventory import Inventory
from phoneval.systems.pretrained import Pretrained, file_digest

RECOGNISER_FORMAT = 1
RECORD_FILE, WEIGHTS_FILE = "recogniser.json", "weights.npz"
BLANK = 0
"""The head's first output. Phone N is output N + 1."""

_SWEEP_STATES = "sweep_states"
_SWEEP_FRAMES = 16
_SWEEP_TOLERANCE = 0.01
"""Of the states' size. Another processor or half precision stays far below it."""
# A folder that someone sent must not be able to allow this.
_NEVER_SAVED = ("trust_remote_code", "trust-remote-code")

Arrays = Mapping[str, NDArray[Any]]
FindSystem = Callable[[Any, Mapping[str, Any]], System]


@dataclass(frozen=True)
class HeadShape:
    kind: Literal["linear", "strong"]
    layers: int
    width: int
    outputs: int
    stride: int


@dataclass(frozen=True)
class SavedEncoder:
    name: str
    settings: dict[str, str]
    identity: JsonObject
    """Its revision, and every setting that changes its hidden states."""
    layer: int | str
    """A number, `last` or `all`."""
    files: str | None = None
    """A digest of a pretrained model's files."""

    @classmethod
    def of(
        cls, system: System, settings: Mapping[str, str] | None, layer: int | str
    ) -> SavedEncoder:
        """`settings` is None for a system that was given as an object, and not by its name."""
        name = system.name
        if settings is None and isinstance(system, BuiltIn):
            settings = {each.name: str(getattr(system, each.name)) for each in fields(system)}
            name = f"{system.family}:{system.model}" if isinstance(system, Pretrained) else name
        elif settings is None and ":" not in name:
            name = f"{type(system).__module__}:{type(system).__qualname__}"
        kept = {key: text for key, text in (settings or {}).items() if key not in _NEVER_SAVED}
        identity, files = to_json(system.identity()), None
        if isinstance(system, Pretrained):
            files = system.checkpoint.digest()
            # The same weights must be found from any folder, and after the Hub has newer ones.
            if identity["model"] == "folder":
                kept["model"] = str(Path(system.model).expanduser().resolve())
            else:
                kept["revision"] = identity["revision"]
        return cls(name, kept, identity, layer, files)

    def differences(self, identity: JsonObject) -> list[str]:
        """The keys in which another encoder differs. A setting at its default may have no key."""
        keys = self.identity.keys() | identity.keys()
        if identity.get("model") == "folder" and identity.get("revision") == self.files:
            keys -= {"model", "revision"}
        return sorted(key for key in keys if identity.get(key) != self.identity.get(key))


@dataclass(frozen=True)
class TrainingData:
    corpus: str
    credit: str
    minutes: float
    clips: dict[str, list[tuple[float, float]]]
    """The start and end of each training and validation clip, by the digest of its recording."""
    other_recordings: list[str]
    """The digests of the rest of the corpus."""


@dataclass(frozen=True)
class RecogniserRecord:
    encoder: SavedEncoder
    head: HeadShape
    phones: list[str]
    alphabet: str
    convention: JsonObject
    """The arguments of the `Convention` that split the training references into phones."""
    seed: int
    validation_per: float | None
    trained_on: TrainingData


@dataclass(frozen=True)
class Sweep:
    """A fixed sound. Its hidden states tell whether a user's encoder is still the same."""

    def load(self) -> Waveform:
        times = np.arange(SAMPLE_RATE) / SAMPLE_RATE
        turns = 100 * times + 200 * times**2
        voice = np.sum([np.sin(2 * np.pi * n * turns) / n for n in range(1, 12)], axis=0)
        return np.asarray(voice / 4, np.float32)

    def digest(self) -> str:
        return hashlib.sha256(b"sweep").hexdigest()

    def seconds(self) -> float:
        return 1.0


def save_recogniser(
    folder: Path,
    record: RecogniserRecord,
    weights: Arrays,
    sweep_states: NDArray[Any] | None,
    out: Path,
) -> None:
    """Another recogniser that `folder` holds is set aside under `out`."""
    arrays: dict[str, Any] = dict(weights)
    if sweep_states is not None:
        arrays[_SWEEP_STATES] = sweep_states[:, :_SWEEP_FRAMES]
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    checksum = hashlib.sha256(archive.getvalue()).hexdigest()
    is_taken = all((folder / name).is_file() for name in (RECORD_FILE, WEIGHTS_FILE))
    if is_taken and file_digest(folder / WEIGHTS_FILE) != checksum:
        _set_aside(folder, out)
    with replacing(folder / WEIGHTS_FILE) as temporary:
        temporary.write_bytes(archive.getvalue())
    header = {"format": RECOGNISER_FORMAT, "version": VERSION, "weights_sha256": checksum}
    text = json.dumps(header | to_json(record), ensure_ascii=False, indent=1)
    write_text(folder / RECORD_FILE, text + "\n")


def _set_aside(folder: Path, out: Path) -> None:
    """Drafts and published scores may depend on a recogniser, and its data may have changed."""
    kept = out / "set-aside" / f"recogniser-{file_digest(folder / RECORD_FILE)[:10]}"
    for name in (RECORD_FILE, WEIGHTS_FILE):
        with atomic(kept / name) as temporary:
            shutil.copyfile(folder / name, temporary)
    warn(f"{folder} held another recogniser, which is now in {kept}")


def _read_recogniser(folder: Path) -> tuple[RecogniserRecord, bytes]:
    path, weights_path = folder / RECORD_FILE, folder / WEIGHTS_FILE
    if missing := [each.name for each in (path, weights_path) if not each.is_file()]:
        raise InputError(
            f"{folder} is not a saved recogniser: it has no {missing[0]}. To make one, run: "
            "phoneval probe SYSTEM DATA --kind phones --save DIR"
        )
    try:
        saved = dict(json.loads(read_text(path)))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged: it is not a JSON object") from None
    check_format(saved.get("format"), RECOGNISER_FORMAT, path)
    record, weights = convert(saved, RecogniserRecord, path), weights_path.read_bytes()
    if hashlib.sha256(weights).hexdigest() != saved.get("weights_sha256"):
        raise InputError(f"{weights_path} is damaged, or was not saved with {RECORD_FILE}")
    if len(record.phones) + 1 != record.head.outputs:
        raise InputError(
            f"{path} is damaged in the field `phones`: the head has {record.head.outputs - 1}"
        )
    return record, weights


class TrainedRecogniser(System):
    """Its settings go to the encoder. The setting `encoder` gives the encoder itself."""

    gives = frozenset({"phones", "times"})
    masks_logits = True
    inventory: Inventory | None = None

    def __init__(
        self, name: str, folder: Path, settings: Mapping[str, Any], find_system: FindSystem
    ) -> None:
        self.name = name
        self.record, self._weights = _read_recogniser(folder)
        self.encoder = self._find_encoder(dict(settings), find_system)
        self.alphabet, self.reads = self.record.alphabet, self.encoder.reads
        self.identity_is_complete = self.encoder.identity_is_complete

    def _find_encoder(self, given: dict[str, Any], find_system: FindSystem) -> System:
        saved = self.record.encoder
        kept = {key: text for key, text in saved.settings.items() if key not in _NEVER_SAVED}
        if given.keys() & {"encoder", "model"}:
            kept = {key: text for key, text in kept.items() if key not in ("model", "revision")}
        if (encoder := given.pop("encoder", None)) is not None:
            return find_system(encoder, kept | given if isinstance(encoder, str) else given)
        try:
            return find_system(saved.name, kept | given)
        except InputError as error:
            raise InputError(
                f"{self.name} needs its encoder, {saved.name}: {str(error).rstrip('.')}. If that "
                "has moved, give --set model=DIR or --set encoder=SYSTEM."
            ) from None

    def identity(self) -> dict[str, Any]:
        saved, found = self.record.encoder, to_json(self.encoder.identity())
        if changed := saved.differences(found):
            raise self._encoder_changed(f"it differs in {first_few(changed)}")
        return {
            "family": "trained",
            "encoder": found,
            "layer": saved.layer,
            "weights": hashlib.sha256(self._weights).hexdigest(),
            "phones": " ".join(self.record.phones),
            **({"inventory": self.inventory.key} if self.inventory else {}),
        }

    def training_clips(self, utterances: Sequence[Utterance]) -> list[str]:
        return overlapping(recording_spans(utterances), self.record.trained_on.clips)

    def trained_on(self, corpus: Corpus) -> bool:
        known = {*self.record.trained_on.clips, *self.record.trained_on.other_recordings}
        return any(each.recording in known for each in recording_spans(corpus.utterances).values())

    def scored_under(self, convention: Convention) -> Convention:
        """The convention to score its output by. Warns if it learned the phones of another."""
        learned = self.record.convention
        is_mapped = (learned.get("mapping") or {}) == dict(convention.mapping or {})
        if learned.get("name") != convention.name:
            differences = [f"--convention {learned.get('name')}"]
        else:
            # Several analyses drop silence, whatever the user asks for.
            options = (name for name in OPTIONS if name != "silence")
            differences = [
                f"--{x} {learned.get(x)}"
                for x in options
                if learned.get(x) != getattr(convention, x)
            ]
        if not is_mapped:
            differences.append("another --mapping" if learned.get("mapping") else "no --mapping")
        if differences:
            warn(
                f"{self.name} was trained with {' and '.join(differences)}, unlike this score. "
                "It writes phones as it learned them, which may count as errors here."
            )
        return convention.for_mapped_hypotheses() if is_mapped else convention

    def check(self) -> None:
        require("probes", self.name, "torch")
        self.encoder.check()
        self.identity()

    def load(self, device: str) -> None:
        import torch

        from phoneval.systems.phone_head import PhoneHead

        self.encoder.load(device)
        self.batch_size = self.encoder.batch_size
        arrays = dict(np.load(io.BytesIO(self._weights), allow_pickle=False))
        if (expected := arrays.pop(_SWEEP_STATES, None)) is not None:
            self._check_sweep(expected.astype(np.float32))
        with torch.random.fork_rng():
            self._head = PhoneHead(self.record.head).eval().requires_grad_(False)
        self._head.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})
        self._vocabulary = Vocabulary(
            dict(enumerate(self.record.phones, 1)),
            BLANK,
            inventory=self.inventory,
            alphabet=self.alphabet,
        )

    def _check_sweep(self, expected: NDArray[np.float32]) -> None:
        [states] = self.encoder.hidden_states([Clip(Sweep().load())], self.record.encoder.layer)
        found, allowed = np.asarray(states)[:, :_SWEEP_FRAMES], np.linalg.norm(expected)
        if found.shape != expected.shape or not (
            np.linalg.norm(found - expected) <= _SWEEP_TOLERANCE * allowed
        ):
            raise self._encoder_changed("it gives other hidden states for the same sound")

    def _encoder_changed(self, how: str) -> InputError:
        return InputError(
            f"the encoder of {self.name}, {self.record.encoder.name}, has changed since training: "
            f"{how}. Restore the encoder, or train the recogniser again."
        )

    def transcribe(self, clips: Sequence[Clip]) -> list[Prediction]:
        import torch

        predictions = []
        encoded = self.encoder.hidden_states(clips, self.record.encoder.layer)
        for clip, states in zip(clips, encoded, strict=True):
            [scores], _ = self._head([torch.tensor(np.asarray(states, np.float32))])
            predictions.append(self._decode(scores.numpy(), len(clip.audio)))
        return predictions

    def _decode(self, scores: NDArray[np.float32], samples: int) -> Prediction:
        """A phone's confidence is its highest probability in the frames that it won."""
        if np.isnan(scores).any():
            return Prediction(outcome="failed", error="the hidden states hold NaN or infinity")
        seconds = samples / SAMPLE_RATE / len(scores)
        phones, confidences = [], []
        for output, first, end in emissions(self._vocabulary.best_tokens(scores).tolist()):
            phones.append(Interval(first * seconds, end * seconds, self.record.phones[output - 1]))
            confidences.append(round(float(np.exp(scores[first:end, output].max())), 4))
        text = " ".join(phone.label for phone in phones)
        return Prediction(text, phones, details={"confidences": confidences})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_head"}


def emissions(best: Iterable[int]) -> list[tuple[int, int, int]]:
    """Greedy CTC: each output that is written, its first frame, and the frame after its last."""
    found, end = [], 0
    for output, run in groupby(best):
        first, end = end, end + len(list(run))
        if output != BLANK:
            found.append((output, first, end))
    return found
