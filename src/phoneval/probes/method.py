"""The options of a probe, and the schedule on which it trains."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from phoneval.errors import InputError, require, unknown_name
from phoneval.probes.tasks import Task
from phoneval.systems import System

NEEDS = {"transcript": "phones", "representation": "hidden_states", "prompt": "answers"}
PUBLISHED_SEEDS = 5
# Ten epochs of a small corpus would end during the warm-up. The paper's tasks are large.
_FEWEST_STEPS_FOR_OWN_TASK = {"transcript": 0, "representation": 1000}
_WARM_UP_STEPS = 200
_CHECKS_PER_EPOCH = 4


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    batch_size: int
    min_epochs: int
    max_epochs: int
    patience: int
    """Validation checks without a new best after which training stops."""

    def changed(self, changes: Mapping[str, object]) -> Schedule:
        """A copy with the user's values, which may still be text."""
        values = asdict(self)
        for name, value in changes.items():
            if name not in values:
                raise unknown_name("training setting", name, values)
            values[name] = _positive(name, value, whole=name != "learning_rate")
        if values["min_epochs"] > values["max_epochs"]:
            if "min_epochs" in changes and "max_epochs" in changes:
                raise InputError("the training setting min_epochs is more than max_epochs")
            given = values["min_epochs" if "min_epochs" in changes else "max_epochs"]
            values.update(min_epochs=given, max_epochs=given)
        return Schedule(**values)

    def lasting(self, steps: int, clips: int) -> Schedule:
        """A copy that takes at least `steps` steps over so many clips."""
        least = max(self.min_epochs, math.ceil(steps / self.epoch_steps(clips)))
        return replace(self, min_epochs=least, max_epochs=max(least, self.max_epochs))

    def epoch_steps(self, clips: int) -> int:
        return math.ceil(clips / self.batch_size)

    def rate(self, step: int) -> float:
        return self.learning_rate * (1 + 2 * min(1.0, step / _WARM_UP_STEPS)) / 3

    def checks_after(self, steps: int, clips: int) -> bool:
        """Whether the last of `steps` steps completed a quarter of an epoch."""
        epoch = self.epoch_steps(clips)
        return steps * _CHECKS_PER_EPOCH // epoch > (steps - 1) * _CHECKS_PER_EPOCH // epoch


PUBLISHED_SCHEDULES = {
    "transcript": Schedule(1e-3, batch_size=64, min_epochs=10, max_epochs=200, patience=100),
    "representation": Schedule(2e-4, batch_size=48, min_epochs=10, max_epochs=100, patience=5),
}


@dataclass(frozen=True)
class ProbeOptions:
    kind: str
    seeds: int = PUBLISHED_SEEDS
    layer: int | str = "last"
    training: Mapping[str, object] = field(default_factory=dict)
    few_shot: bool = False
    instruction: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in NEEDS:
            raise unknown_name("kind of probe", self.kind, NEEDS)
        if type(self.seeds) is not int or self.seeds < 1:
            raise InputError(f"seeds is a count of 1 or more, not {self.seeds!r}")
        if type(self.layer) is not int and self.layer not in ("last", "mix"):
            raise InputError(f"the layer is last, mix or a number, not {self.layer!r}")
        misplaced = {
            "a layer": self.layer != "last" and self.kind != "representation",
            "training settings": self.training and self.kind == "prompt",
            "examples (few-shot)": self.few_shot and self.kind != "prompt",
            "an instruction": self.instruction is not None and self.kind != "prompt",
        }
        for option, wrong in misplaced.items():
            if wrong:
                raise InputError(f"the kind {self.kind} does not take {option}")
        if self.training:
            PUBLISHED_SCHEDULES[self.kind].changed(self.training)

    @property
    def name(self) -> str:
        if self.kind == "prompt":
            return "few-shot prompt" if self.few_shot else "zero-shot prompt"
        return f"{self.kind} probe" + ("" if self.layer == "last" else f" (layer {self.layer})")

    def check(self, system: System) -> None:
        """Refuse before any work if this system or this installation cannot do it."""
        if NEEDS[self.kind] not in system.gives:
            possible = " or ".join(kind for kind, need in NEEDS.items() if need in system.gives)
            lacking = NEEDS[self.kind].replace("_", " ")
            raise InputError(f"{system.name} gives no {lacking}, so use the kind {possible}")
        if self.kind != "prompt":
            require("probes", f"The {self.kind} probe", "torch")

    def schedule(self, task: Task | None, training_clips: int) -> Schedule:
        if task:
            return self._published(task).changed(self.training)
        usual = PUBLISHED_SCHEDULES[self.kind]
        steps = _FEWEST_STEPS_FOR_OWN_TASK[self.kind]
        return usual.lasting(steps, training_clips).changed(self.training)

    def flags(self, task: Task | None) -> dict[str, str]:
        """A flag if any option is not the published one."""
        changes = [f"layer {self.layer}"] * (self.layer != "last")
        changes += ["its own instruction"] * bool(task and self.instruction)
        if self.kind != "prompt":
            changes += [f"seeds={self.seeds}"] * (self.seeds != PUBLISHED_SEEDS)
            published = self._published(task)
            usual, used = asdict(published), asdict(published.changed(self.training))
            changes += [f"{key}={used[key]:g}" for key in self.training if used[key] != usual[key]]
        return {"settings": f"Not the published settings: {', '.join(changes)}."} if changes else {}

    def _published(self, task: Task | None) -> Schedule:
        particular = task.representation if task and self.kind == "representation" else {}
        return PUBLISHED_SCHEDULES[self.kind].changed(particular)


def _positive(name: str, value: object, *, whole: bool) -> float:
    try:
        number = int(str(value)) if whole else float(str(value))
    except ValueError:
        number = 0
    if not 0 < number < 2**31:
        kind = "whole number" if whole else "number"
        raise InputError(f"the training setting {name} takes a positive {kind}, not {value!r}")
    return number
