"""Training one probe for one seed, so that a killed run resumes to the very same result."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import Tensor

from phoneval.errors import PhonevalError
from phoneval.probes.inputs import Inputs
from phoneval.probes.metrics import Array
from phoneval.probes.models import losses
from phoneval.probes.saving import load_arrays, save_arrays
from phoneval.probes.schedule import Schedule
from phoneval.probes.splits import Parts
from phoneval.probes.targets import Target
from phoneval.progress import progress

_BYTES_A_PASS = 2**29
_LARGEST_GRADIENT = 1.0
# Train this many times longer than a checkpoint takes to write: it then costs 5% at any size.
_WORK_BETWEEN_CHECKPOINTS = 20
_FEWEST_SECONDS_BETWEEN_CHECKPOINTS = 10.0


@dataclass(frozen=True)
class Job:
    """All that decides a trained probe, but for the seed. `parts` index `inputs` and `labels`."""

    inputs: Inputs
    labels: Array
    parts: Parts
    target: Target
    schedule: Schedule

    def fingerprint(self) -> str:
        described = [
            [self.inputs.record, self.target.to_dict(), asdict(self.schedule)],
            [[self.inputs.keys[clip] for clip in part] for part in self.parts],
            [self.labels[part].tolist() for part in (self.parts.train, self.parts.validation)],
        ]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]


@dataclass
class _Standing:
    steps: int = 0
    best_step: int = 0
    best_merit: float | None = None
    checks_since_best: int = 0
    validation: float | None = None
    finished: bool = False


def train(job: Job, seeds: int, out: Path, device: str) -> list[tuple[dict[str, Any], Array]]:
    """For each seed from 1, how training went and the outputs for the test clips.

    A saved probe is not trained again, and runs that share `out` share out the seeds.
    """
    home = out / "probes" / job.fingerprint()
    files = {seed: home / f"seed-{seed}" / "probe.npz" for seed in range(1, seeds + 1)}
    for waiting in (False, True):
        for seed, file in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout), FileLock(file.with_name("lock"), blocking=waiting):
                _finish(job, seed, file, device)
    trained = []
    for file in files.values():
        record, saved = load_arrays(file, "outputs")
        run = {**record["run"], "file": file.relative_to(out).as_posix()}
        trained.append((run, saved["outputs"]["test"]))
    return trained


def _finish(job: Job, seed: int, file: Path, device: str) -> None:
    checkpoint = file.with_name("checkpoint.npz")
    if not file.exists():
        with torch.random.fork_rng(), torch.enable_grad():
            _Trainer(job, seed, device).run(checkpoint, file)
    for leftover in (checkpoint, *file.parent.glob(".*.part")):
        leftover.unlink(missing_ok=True)


class _Trainer:
    """Each step's batch and dropout follow from the seed and the step's number alone."""

    def __init__(self, job: Job, seed: int, device: str) -> None:
        self.job, self.seed, self.device = job, seed, device
        torch.manual_seed(seed)
        # Seeding every kind of device takes longer than a small step.
        self._seed_dropout = (
            torch.default_generator.manual_seed if device == "cpu" else torch.manual_seed
        )
        self.model = job.inputs.model(job.target.outputs).to(device)
        self.optimiser = torch.optim.Adam(self.model.parameters(), fused=True)
        self.labels = torch.from_numpy(job.target.encode(job.labels)).to(device)
        self.epoch_steps = job.schedule.steps_an_epoch(len(job.parts.train))
        self.standing = _Standing()
        self.best = _arrays(self.model.state_dict())

    def run(self, checkpoint: Path, finished: Path) -> None:
        if checkpoint.exists():
            self._restore(checkpoint)
        left = self.job.schedule.max_epochs * self.epoch_steps - self.standing.steps
        with progress(f"training seed {self.seed} (may stop early)", left) as advance:
            self._train(checkpoint, advance)
        self.model.load_state_dict(_tensors(self.best))
        run = {
            "seed": self.seed,
            "epochs": self.standing.steps / self.epoch_steps,
            "best_epoch": self.standing.best_step / self.epoch_steps,
            "validation": self.standing.validation,
        }
        save_arrays(
            finished,
            {"run": run, "target": self.job.target.to_dict(), **self.job.inputs.record},
            {"weights": self.best, "outputs": {"test": self._outputs(self.job.parts.test)}},
        )

    def _train(self, checkpoint: Path, advance: Callable[[int], None]) -> None:
        next_checkpoint = time.monotonic() + _FEWEST_SECONDS_BETWEEN_CHECKPOINTS
        while not self.standing.finished:
            self._step()
            if self.job.schedule.checks_after(self.standing.steps, len(self.job.parts.train)):
                self._check()
            if (started := time.monotonic()) >= next_checkpoint:
                self._save(checkpoint)
                now = time.monotonic()
                pause = _WORK_BETWEEN_CHECKPOINTS * (now - started)
                next_checkpoint = now + max(pause, _FEWEST_SECONDS_BETWEEN_CHECKPOINTS)
            advance(1)

    def _step(self) -> None:
        job, step = self.job, self.standing.steps
        epoch, position = divmod(step, self.epoch_steps)
        order = np.random.default_rng([self.seed, epoch]).permutation(job.parts.train)
        batch = order[position * job.schedule.batch_size :][: job.schedule.batch_size]
        self._seed_dropout(int(np.random.SeedSequence([self.seed, step]).generate_state(1)[0]))
        self.model.train()
        self.optimiser.zero_grad()
        for clips in self._passes(batch):
            loss = losses(job.target.name, self._forward(clips), self.labels[clips])
            (loss.sum() / len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), _LARGEST_GRADIENT, foreach=True)
        self.optimiser.param_groups[0]["lr"] = job.schedule.rate(step)
        self.optimiser.step()
        self.standing.steps += 1

    def _check(self) -> None:
        job, standing = self.job, self.standing
        truth = job.labels[job.parts.validation]
        predicted = job.target.decode(self._outputs(job.parts.validation))
        merit = job.target.merit(truth, predicted)
        standing.checks_since_best += 1
        if standing.best_merit is None or merit > standing.best_merit:
            standing.best_merit, standing.best_step = merit, standing.steps
            standing.validation, standing.checks_since_best = job.target.score(truth, predicted), 0
            self.best = _arrays(self.model.state_dict())
        epochs = standing.steps / self.epoch_steps
        stalled = standing.checks_since_best >= job.schedule.patience
        standing.finished = epochs >= (
            job.schedule.min_epochs if stalled else job.schedule.max_epochs
        )

    def _outputs(self, clips: Array) -> Array:
        self.model.eval()
        with torch.no_grad():
            outputs = torch.cat([self._forward(each) for each in self._passes(clips)])
        if not outputs.isfinite().all():
            raise PhonevalError(
                "the probe's outputs are not finite: either the hidden states hold NaN or "
                "infinity, or learning_rate is too high"
            )
        return outputs.cpu().numpy()

    def _forward(self, clips: list[int]) -> Tensor:
        outputs: Tensor = self.model([self.job.inputs.load(clip).to(self.device) for clip in clips])
        return outputs

    def _passes(self, clips: Array) -> Iterator[list[int]]:
        """Cut a batch into pieces that fit in memory. Their gradients add up to the batch's."""
        piece: list[int] = []
        used = 0
        for clip in clips.tolist():
            needed = self.job.inputs.memory(clip)
            if piece and used + needed > _BYTES_A_PASS:
                yield piece
                piece, used = [], 0
            piece.append(clip)
            used += needed
        yield piece

    def _save(self, checkpoint: Path) -> None:
        moments = {
            f"{number}.{name}": value
            for number, state in self.optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        current = {"weights": _arrays(self.model.state_dict()), "moments": _arrays(moments)}
        save_arrays(checkpoint, asdict(self.standing), {**current, "best": self.best})

    def _restore(self, checkpoint: Path) -> None:
        record, saved = load_arrays(checkpoint, "weights", "moments", "best")
        self.standing, self.best = _Standing(**record), dict(saved["best"])
        self.model.load_state_dict(_tensors(saved["weights"]))
        optimiser = self.optimiser.state_dict()
        for key, value in _tensors(saved["moments"]).items():
            number, _, name = key.partition(".")
            optimiser["state"].setdefault(int(number), {})[name] = value
        self.optimiser.load_state_dict(optimiser)


def _arrays(tensors: dict[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def _tensors(arrays: Any) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
