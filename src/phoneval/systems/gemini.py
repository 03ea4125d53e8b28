"""Gemini, through Google's client."""

from dataclasses import dataclass
from typing import Any

from phoneval.errors import NotReadyError, require, warn
from phoneval.formats.audio import wav_bytes
from phoneval.records import Waveform
from phoneval.systems.base import Prompt
from phoneval.systems.language_model import LanguageModel
from phoneval.systems.replies import Reply
from phoneval.systems.settings import setting


@dataclass(kw_only=True, eq=False)
class Gemini(LanguageModel):
    family = "gemini"
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    url_variable = "GOOGLE_GEMINI_BASE_URL"

    model: str = "gemini-2.5-flash"
    thinking: bool = False
    temperature: float = setting(1.0, least=0, most=2)
    top_p: float = setting(1.0, least=0, most=1)

    def check_installed(self) -> None:
        require("llm", self.name, "google.genai")
        if not self.key():
            raise NotReadyError(f"{self.name} needs a key. Run: export GEMINI_API_KEY=YOUR_KEY")

    def connect(self, attempts: int) -> Any:
        from google.genai import Client, types

        options = types.HttpOptions(
            base_url=self.url,
            timeout=round(1000 * self.timeout),
            retry_options=types.HttpRetryOptions(attempts=attempts),
        )
        return Client(api_key=self.key(), vertexai=False, http_options=options)

    def greet(self, client: Any) -> None:
        client.models.get(model=self.model)

    def status_of(self, error: Exception) -> int | None:
        from google.genai.errors import APIError

        if not isinstance(error, APIError):
            return None
        return 401 if error.code == 400 and "API key" in str(error) else error.code

    def send(self, client: Any, prompt: Prompt, audio: Waveform) -> Reply:
        def turn(clip: Waveform) -> dict[str, Any]:
            sound = {"inline_data": {"data": wav_bytes(clip), "mime_type": "audio/wav"}}
            return {"role": "user", "parts": [sound, {"text": prompt.request}]}

        turns = []
        for clip, answer in prompt.examples:
            turns += [turn(clip), {"role": "model", "parts": [{"text": answer}]}]
        config = {
            "system_instruction": prompt.instruction,
            "temperature": self.temperature,
            "top_p": self.top_p,
            "seed": self.seed,
            "max_output_tokens": self.max_tokens,
            "thinking_config": self._thinking_config(),
            "response_mime_type": "application/json",
            "response_json_schema": dict(prompt.schema),
            "automatic_function_calling": {"disable": True},
        }
        response = client.models.generate_content(
            model=self.model, contents=[*turns, turn(audio)], config=config
        )
        served = response.model_version
        if served and not served.startswith(self.model.removeprefix("models/")):
            warn(f"{self.name} asked for {self.model}, but {served} answered")
        return _reply(response)

    def _thinking_config(self) -> dict[str, Any]:
        if "gemini-2" in self.model:
            return {
                "thinking_budget": -1 if self.thinking else 0,
                "include_thoughts": self.thinking,
            }
        level = "HIGH" if self.thinking else "MINIMAL"
        return {"thinking_level": level, "include_thoughts": self.thinking}


def _reply(response: Any) -> Reply:
    counts = response.usage_metadata
    usage = {
        "input_tokens": counts and counts.prompt_token_count,
        "output_tokens": counts and counts.candidates_token_count,
        "thinking_tokens": counts and counts.thoughts_token_count,
    }
    candidate = response.candidates[0] if response.candidates else None
    parts = (candidate and candidate.content and candidate.content.parts) or []
    refusal = response.prompt_feedback and response.prompt_feedback.block_reason
    reason = refusal or (candidate and candidate.finish_reason)
    word = reason.value if reason else "STOP"
    return Reply(
        raw="".join(part.text or "" for part in parts if not part.thought),
        ending="ok" if word == "STOP" else "cut" if word == "MAX_TOKENS" else "blocked",
        reason=word,
        reasoning="".join(part.text or "" for part in parts if part.thought),
        usage={name: count for name, count in usage.items() if count is not None},
        model=response.model_version or "",
    )
