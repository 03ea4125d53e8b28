"""The baseline that hears nothing: it pronounces the corpus's own text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from phoneval.errors import InputError
from phoneval.records import Prediction
from phoneval.systems import espeak
from phoneval.systems.base import Clip
from phoneval.systems.builtin import BuiltIn, one_by_one


@dataclass(kw_only=True, eq=False)
class G2P(BuiltIn):
    family = "g2p"

    voice: str | None = None
    style: espeak.Style = "broad"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.reads = frozenset({"text"} if self.voice else {"text", "language"})
        self.voice = self.voice and espeak.named_voice(self.voice)

    def revisions(self) -> dict[str, Any]:
        return {"revision": espeak.version()}

    def check_installed(self) -> None:
        espeak.check_installed()

    def transcribe(self, clips: Sequence[Clip]) -> list[Prediction]:
        return one_by_one(self._predict, clips)

    def _predict(self, clip: Clip) -> Prediction:
        if clip.text is None:
            raise InputError("g2p needs the utterance's words")
        voice = self.voice or espeak.find_voice(clip.language or "")
        if voice is None:
            raise InputError(
                f"espeak-ng has no voice for the language {clip.language!r}. To borrow one, pass "
                "--set voice=NAME with a name from `espeak-ng --voices`"
            )
        return Prediction(espeak.pronounce(clip.text, voice, self.style))
