"""A way of probing, with its options."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from phoneval.errors import InputError, require, unknown_name
from phoneval.probes.schedule import PUBLISHED_SCHEDULES, Schedule
from phoneval.probes.tasks import Task
from phoneval.systems import System

NEEDS = {"transcript": "phones", "representation": "hidden_states", "prompt": "answers"}
PUBLISHED_SEEDS = 5
# Ten epochs of a small corpus would end during the warm-up. The paper's tasks are large.
_FEWEST_STEPS_FOR_OWN_TASK = {"transcript": 0, "representation": 1000}


@dataclass(frozen=True)
class Method:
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

    def to_dict(self) -> dict[str, Any]:
        return {
            "probe": self.kind,
            "layer": self.layer if self.kind == "representation" else None,
            "few_shot": self.few_shot,
        }

    def _published(self, task: Task | None) -> Schedule:
        particular = task.representation if task and self.kind == "representation" else {}
        return PUBLISHED_SCHEDULES[self.kind].changed(particular)
