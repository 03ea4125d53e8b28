"""What the built-in systems share: each is a dataclass whose fields are its settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

from phoneval.errors import PhonevalError
from phoneval.records import Prediction
from phoneval.systems.base import Clip, System

if TYPE_CHECKING:
    from phoneval.systems.inventory import Inventory


@dataclass(kw_only=True, eq=False)
class BuiltIn(System):
    family: ClassVar[str]
    masks_logits: ClassVar[bool] = False
    """Whether it keeps to `inventory` as it decodes."""
    inventory: ClassVar["Inventory | None"] = None
    """Set on a copy, by `with_masked_logits`."""

    def __post_init__(self) -> None:
        """Check and complete the settings."""

    def revisions(self) -> dict[str, object]:
        """The version of each model, library or program that decides the result."""
        raise NotImplementedError

    def identity(self) -> dict[str, Any]:
        masked = {"inventory": [self.alphabet, self.inventory.key]} if self.inventory else {}
        return {"family": self.family, **self.keyed_settings(), **self.revisions(), **masked}

    def keyed_settings(self) -> dict[str, object]:
        """The settings that enter the store's key."""
        settings = {}
        for each in fields(self):
            value, keyed = getattr(self, each.name), each.metadata.get("keyed", "always")
            if keyed == "always" or (keyed == "if changed" and value != each.default):
                settings[each.name] = value
        return settings

    def check_installed(self) -> None:
        """The part of `check` that needs no network."""

    def check(self) -> None:
        self.check_installed()

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what `load` made, which is private: models, and clients that hold a key."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def failure(error: Exception) -> Prediction:
    cause = "" if isinstance(error, PhonevalError) else f"{type(error).__name__}: "
    return Prediction(outcome="failed", error=f"{cause}{error}")


def one_by_one(predict: Callable[[Clip], Prediction], clips: Sequence[Clip]) -> list[Prediction]:
    return predict_batch(lambda batch: [predict(batch[0])], clips, batched=False)


def predict_batch(
    predict: Callable[[Sequence[Clip]], list[Prediction]],
    clips: Sequence[Clip],
    *,
    batched: bool = True,
) -> list[Prediction]:
    """Predict a batch. If that fails, go clip by clip, so that only the culprit is lost."""
    if batched or len(clips) == 1:
        try:
            return predict(clips)
        except Exception as error:
            if len(clips) == 1:
                return [failure(error)]
    return [predict_batch(predict, [clip])[0] for clip in clips]
