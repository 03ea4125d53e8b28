"""Gemini, through Google's client."""

import re
from dataclasses import dataclass
from typing import Any

from phoneval.errors import NotReadyError, require, warn
from phoneval.formats.audio import wav_bytes
from phoneval.records import Waveform
from phoneval.systems.base import Prompt
from phoneval.systems.language_model import LanguageModel, ModelReply, Temperature
from phoneval.systems.settings import Share

# The least and the most thinking that a model accepts. The first pattern that matches applies.
# From Google's thinking guide: Pro models cannot stop thinking, models before 3 take no level,
# and MINIMAL is an error except on Flash models from 3 to 3.6.
_THINKING: dict[str, tuple[dict[str, object], dict[str, object]]] = {
    r"gemma|gemini-(1|2\.0)": ({}, {}),
    r"gemini-2\.5-pro": ({"thinking_budget": 128}, {"thinking_budget": -1}),
    r"gemini-2": ({"thinking_budget": 0}, {"thinking_budget": -1}),
    r"gemini-3(\.[1-6])?-flash": ({"thinking_level": "MINIMAL"}, {"thinking_level": "HIGH"}),
    r"": ({"thinking_level": "LOW"}, {"thinking_level": "HIGH"}),
}
# Later models ignore temperature and top_p, and Google says that future ones will reject them.
_TAKES_SAMPLING = re.compile(r"gemma|gemini-([12]|3-|3\.1-|3\.5-flash(?!-lite))")
_RETRIED_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_LONGEST_WAIT_SECONDS = 600


@dataclass(kw_only=True, eq=False)
class Gemini(LanguageModel):
    family = "gemini"
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    url_variable = "GOOGLE_GEMINI_BASE_URL"

    model: str = "gemini-2.5-flash"
    thinking: bool = False
    temperature: Temperature = 1.0
    top_p: Share = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.temperature, self.top_p) != (1, 1) and not self._sampling():
            warn(f"{self.model} takes no temperature or top_p, so they are not sent")

    def check_installed(self) -> None:
        require("llm", self.name, "google.genai")
        if not self.key():
            raise NotReadyError(f"{self.name} needs a key. Run: export GEMINI_API_KEY=YOUR_KEY")

    def connect(self, attempts: int) -> Any:
        from google.genai import Client, types

        # The client's own retries ignore the delay that the server asks for, so `send` retries.
        options = types.HttpOptions(base_url=self.url, timeout=round(1000 * self.timeout))
        return Client(api_key=self.key(), vertexai=False, http_options=options)

    def ping(self, client: Any) -> None:
        client.models.get(model=self.model)

    def status_of(self, error: Exception) -> int | None:
        from google.genai.errors import APIError

        if not isinstance(error, APIError):
            return None
        return 401 if error.code == 400 and "API key" in str(error) else error.code

    def send(self, client: Any, prompt: Prompt, audio: Waveform) -> ModelReply:
        def turn(clip: Waveform) -> dict[str, Any]:
            sound = {"inline_data": {"data": wav_bytes(clip), "mime_type": "audio/wav"}}
            return {"role": "user", "parts": [sound, {"text": prompt.request}]}

        turns = []
        for clip, answer in prompt.examples:
            turns += [turn(clip), {"role": "model", "parts": [{"text": answer}]}]
        config = {
            "system_instruction": prompt.instruction,
            **self._sampling(),
            "seed": self.seed,
            "max_output_tokens": self.max_tokens,
            "thinking_config": self._thinking_config(),
            "response_mime_type": "application/json",
            "response_json_schema": dict(prompt.schema),
            "automatic_function_calling": {"disable": True},
        }
        response = self._retrying()(
            client.models.generate_content,
            model=self.model,
            contents=[*turns, turn(audio)],
            config=config,
        )
        served = response.model_version
        if served and not served.startswith(self.model.removeprefix("models/")):
            warn(f"{self.name} asked for {self.model}, but {served} answered")
        return _reply(response)

    def _sampling(self) -> dict[str, float]:
        is_taken = _TAKES_SAMPLING.search(self.model)
        return {"temperature": self.temperature, "top_p": self.top_p} if is_taken else {}

    def _thinking_config(self) -> dict[str, object] | None:
        least, most = next(pair for name, pair in _THINKING.items() if re.search(name, self.model))
        amount = most if self.thinking else least
        return {**amount, "include_thoughts": self.thinking} if amount else None

    def _retrying(self) -> Any:
        import httpx2
        import tenacity

        def is_temporary(error: BaseException) -> bool:
            if isinstance(error, httpx2.TimeoutException | httpx2.ConnectError):
                return True
            return getattr(error, "code", None) in _RETRIED_STATUSES

        def seconds_to_wait(state: Any) -> float:
            asked = _retry_delay(state.outcome.exception())
            if asked > _LONGEST_WAIT_SECONDS:
                raise NotReadyError(
                    f"{self.name} has used up its quota: the server asks for a wait of "
                    f"{asked / 60:,.0f} minutes. Run the same command then, and it resumes."
                )
            return asked + tenacity.wait_exponential_jitter(max=60)(state)

        return tenacity.Retrying(
            stop=tenacity.stop_after_attempt(self.attempts),
            retry=tenacity.retry_if_exception(is_temporary),
            wait=seconds_to_wait,
            reraise=True,
        )


def _retry_delay(error: Exception) -> float:
    """The seconds in the error's google.rpc.RetryInfo, or 0."""
    found = re.search(r"'retryDelay': '(\d+(?:\.\d+)?)s'", str(getattr(error, "details", "")))
    return float(found[1]) if found else 0.0


def _reply(response: Any) -> ModelReply:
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
    return ModelReply(
        raw="".join(part.text or "" for part in parts if not part.thought),
        ending="ok" if word == "STOP" else "cut" if word == "MAX_TOKENS" else "blocked",
        reason=word,
        reasoning="".join(part.text or "" for part in parts if part.thought),
        usage={name: count for name, count in usage.items() if count is not None},
        model=response.model_version or "",
    )
