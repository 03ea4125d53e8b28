"""Training a probe, seed by seed, on a system's transcripts or on its hidden states."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phoneval.errors import InputError, PhonevalError, some
from phoneval.phones.alphabets import to_ipa
from phoneval.probes.answers import Answers, failures
from phoneval.probes.inputs import HiddenStates, Inputs, Transcripts
from phoneval.probes.problem import Problem
from phoneval.probes.schedule import Schedule
from phoneval.probes.splits import Parts
from phoneval.probes.training import Job, train
from phoneval.running import inference
from phoneval.running.execution import Execution
from phoneval.running.job import Job as Request
from phoneval.running.store import Store
from phoneval.systems import System
from phoneval.systems.torch_runtime import choose_device

_LONGEST_TRANSCRIPT = 512


@dataclass(frozen=True)
class Learner:
    system: System
    problem: Problem
    schedule: Schedule
    seeds: int
    out: Path
    execution: Execution

    def from_transcripts(self) -> Answers:
        utterances = self.problem.utterances
        predictions = inference.transcribe(self.system, utterances, self.out, self.execution)
        failed = failures(predictions)
        heard, parts = self._heard(failed)
        texts = [self._text(predictions[each.id].text, each.id) for each in utterances]
        predicted, summary = self._learn(
            Transcripts([texts[clip] for clip in heard], parts.train.tolist()), heard, parts
        )
        details = [
            {"transcript": None if utterances[clip].id in failed else texts[clip]}
            for clip in self.problem.parts.test
        ]
        lengths = np.array([len(text) for text in texts])
        return Answers(predicted, self._outcomes(failed), details, lengths, failed, summary)

    def from_hidden_states(self, layer: int | str) -> Answers:
        utterances = self.problem.utterances
        # `infer`, since `hidden_states` does not say why a clip failed.
        request = Request(self.system, layer="all" if layer == "mix" else layer)
        entries = inference.infer(request, utterances, self.out, self.execution)
        store, failed = Store(self.out, request.about), inference.failures(entries)
        heard, parts = self._heard(failed)
        paths = [store.states_path(entries[utterances[clip].id].key) for clip in heard]
        predicted, summary = self._learn(HiddenStates(paths), heard, parts)
        details: list[dict[str, Any]] = [{}] * len(self.problem.parts.test)
        outcomes = self._outcomes(failed)
        return Answers(predicted, outcomes, details, self.problem.seconds, failed, summary)

    def _text(self, transcript: str, name: str) -> str:
        """The characters that the probe reads. Spaces go, since systems differ in writing them."""
        try:
            phones = to_ipa(transcript, self.system.alphabet)
        except InputError as error:
            raise InputError(f"{self.system.name}'s transcript of {name}: {error}") from None
        return "".join(phones.split())[:_LONGEST_TRANSCRIPT] or "?"

    def _heard(self, failed: Mapping[str, str]) -> tuple[list[int], Parts]:
        """The clips that have an input, and the splits as indices among those."""
        utterances = self.problem.utterances
        heard = [clip for clip, each in enumerate(utterances) if each.id not in failed]
        parts = Parts.of([str(utterances[clip].split) for clip in heard])
        if empty := [name for name, part in parts._asdict().items() if not len(part)]:
            reasons = some(dict.fromkeys(failed.values()), 2)
            raise PhonevalError(f"{self.system.name} failed on every {empty[0]} clip: {reasons}")
        return heard, parts

    def _learn(
        self, inputs: Inputs, heard: Sequence[int], parts: Parts
    ) -> tuple[list[Any], dict[str, Any]]:
        problem = self.problem
        job = Job(inputs, problem.labels[heard], parts, problem.target, self.schedule)
        answered = np.isin(problem.parts.test, heard)
        predicted, runs = [], []
        for run, outputs in train(job, self.seeds, self.out, self._device()):
            labels = np.array([problem.target.invalid] * len(answered))
            labels[answered] = problem.target.decode(outputs)
            predicted.append(labels)
            runs.append(run)
        return predicted, {"training": asdict(self.schedule), "runs": runs}

    def _device(self) -> str:
        """Training stays on this machine, which need not have a cluster's GPUs."""
        asked = self.execution.device
        return choose_device("auto" if self.execution.scheduler and asked != "cpu" else asked)

    def _outcomes(self, failed: Mapping[str, str]) -> list[str]:
        return ["failed" if each.id in failed else "ok" for each in self.problem.test]
