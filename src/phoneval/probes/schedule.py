"""How long and how fast a probe trains."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from phoneval.errors import InputError, unknown_name

_WARM_UP_STEPS = 200
_CHECKS_AN_EPOCH = 4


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
        least = max(self.min_epochs, math.ceil(steps / self.steps_an_epoch(clips)))
        return replace(self, min_epochs=least, max_epochs=max(least, self.max_epochs))

    def steps_an_epoch(self, clips: int) -> int:
        return math.ceil(clips / self.batch_size)

    def rate(self, step: int) -> float:
        return self.learning_rate * (1 + 2 * min(1.0, step / _WARM_UP_STEPS)) / 3

    def checks_after(self, steps: int, clips: int) -> bool:
        """Whether the last of `steps` steps completed a quarter of an epoch."""
        epoch = self.steps_an_epoch(clips)
        return steps * _CHECKS_AN_EPOCH // epoch > (steps - 1) * _CHECKS_AN_EPOCH // epoch


PUBLISHED_SCHEDULES = {
    "transcript": Schedule(1e-3, batch_size=64, min_epochs=10, max_epochs=200, patience=100),
    "representation": Schedule(2e-4, batch_size=48, min_epochs=10, max_epochs=100, patience=5),
}


def _positive(name: str, value: object, *, whole: bool) -> float:
    try:
        number = int(str(value)) if whole else float(str(value))
    except ValueError:
        number = 0
    if not 0 < number < 2**31:
        kind = "whole number" if whole else "number"
        raise InputError(f"the training setting {name} takes a positive {kind}, not {value!r}")
    return number
