"""What the systems with downloaded weights share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from phoneval.errors import InputError, NotReadyError, PhonevalError, require
from phoneval.systems.builtin import BuiltIn
from phoneval.systems.checkpoints import Checkpoint, ModelFiles
from phoneval.systems.settings import Count, not_in_key
from phoneval.systems.windows import LongAudio

T = TypeVar("T")


class NoSuchLayerError(InputError, NotReadyError):
    """Bad input that no clip can get past, so it ends the run instead of failing each clip."""


@dataclass(kw_only=True, eq=False)
class Pretrained(BuiltIn):
    extra: ClassVar[str]
    modules: ClassVar[tuple[str, ...]]

    model: str
    revision: str | None = None
    long_audio: LongAudio = "chunk"
    threads: Count = not_in_key(1)  # noqa: RUF009

    def __post_init__(self) -> None:
        super().__post_init__()
        self.checkpoint = Checkpoint(self.model, self.revision, self.model_files())

    def model_files(self) -> ModelFiles:
        raise NotImplementedError

    def load_folder(self, folder: Path, device: str) -> None:
        raise NotImplementedError

    def revisions(self) -> dict[str, object]:
        self.check_installed()
        return {**self.checkpoint.identity()}

    def config(self) -> dict[str, Any]:
        self.check_installed()
        return self.checkpoint.config()

    def check_installed(self) -> None:
        require(self.extra, self.name, *self.modules, "huggingface_hub")

    def check(self) -> None:
        self.check_installed()
        self.checkpoint.fetch()

    def load(self, device: str) -> None:
        self.check_installed()
        folder = self.checkpoint.fetch()
        try:
            self.load_folder(folder, device)
        except PhonevalError:
            raise
        except Exception as error:  # Model libraries share no base class of errors.
            cause = str(error).strip().partition("\n")[0]
            raise NotReadyError(
                f"{self.name} cannot load the model in {folder}: {type(error).__name__}: {cause}"
            ) from error


def chosen_layers(layers: Sequence[T], layer: int | str) -> Sequence[T]:
    if layer == "all":
        return layers
    index = -1 if layer == "last" else layer
    if not isinstance(index, int) or not -len(layers) <= index < len(layers):
        raise NoSuchLayerError(f"there is no layer {layer}: this model has 0 to {len(layers) - 1}")
    return [layers[index]]
