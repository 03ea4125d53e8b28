"""PhoneticXeus, whose architecture is Python code that comes with its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phoneval.errors import NotReadyError
from phoneval.records import SAMPLE_RATE, Prediction, Waveform
from phoneval.systems.base import Clip
from phoneval.systems.builtin import one_by_one
from phoneval.systems.checkpoints import Layout
from phoneval.systems.settings import setting
from phoneval.systems.torch_runtime import WEIGHTS, TorchSystem, load_transformer
from phoneval.systems.windows import join_texts, padded, window_setting, windows

_SHORTEST_INPUT = 1600


@dataclass(kw_only=True, eq=False)
class PhoneticXeus(TorchSystem):
    family = "phonetic-xeus"

    window: float = window_setting(30.0)
    trust_remote_code: bool = setting(False, keyed=False)

    def layout(self) -> Layout:
        code_and_tables = ("*.py", "*.json", "*.yaml", "*.txt")
        return Layout("config.json", [WEIGHTS], code_and_tables, nested=True)

    def check_installed(self) -> None:
        super().check_installed()
        if not self.trust_remote_code:
            raise NotReadyError(
                f"{self.name} runs Python code from {self.model}. "
                "If you trust it, pass --trust-remote-code"
            )

    def load_folder(self, folder: Path, device: str) -> None:
        from transformers import AutoModel

        model = load_transformer(AutoModel, folder, trust_remote_code=self.trust_remote_code)
        self._model = model.to(self.place(device))

    def transcribe(self, clips: Sequence[Clip]) -> list[Prediction]:
        return one_by_one(self._predict, clips)

    def _predict(self, clip: Clip) -> Prediction:
        plan = windows(len(clip.audio), self.window, self.long_audio)
        texts = [self._hear(clip.audio[window.start : window.end]) for window in plan]
        return Prediction(join_texts(texts, plan, clip.audio))

    def _hear(self, audio: Waveform) -> str:
        import torch

        samples = torch.tensor(padded(audio, _SHORTEST_INPUT), device=self._device)
        with self.inference():
            heard = self._model.transcribe(samples, sampling_rate=SAMPLE_RATE)
        return str(heard[0]["processed_transcript"])
