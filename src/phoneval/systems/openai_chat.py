"""Any server that speaks OpenAI's chat protocol, such as vLLM with Qwen3-Omni."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from phoneval.errors import NotReadyError, require
from phoneval.formats.audio import wav_bytes
from phoneval.records import Waveform
from phoneval.systems.base import Prompt
from phoneval.systems.language_model import LanguageModel, ModelReply


@dataclass(kw_only=True, eq=False)
class OpenAIChat(LanguageModel):
    family = "openai"
    key_variables = ("OPENAI_API_KEY",)
    url_variable = "OPENAI_BASE_URL"

    audio_format: Literal["input_audio", "audio_url"] = "input_audio"

    def revisions(self) -> dict[str, object]:
        self._check_url()
        return super().revisions()

    def check_installed(self) -> None:
        require("llm", self.name, "openai")
        self._check_url()

    def _check_url(self) -> None:
        """There is no default, so that recordings go only where the user sends them."""
        if self.url is None:
            raise NotReadyError(
                f"{self.name} needs a server. Start one (vllm serve {self.model}), "
                "and pass --set url=http://localhost:8000/v1"
            )

    def connect(self, attempts: int) -> Any:
        from openai import OpenAI

        key = self.key() or "none"  # The client insists on one; a local server does not.
        return OpenAI(
            api_key=key, base_url=self.url, timeout=self.timeout, max_retries=attempts - 1
        )

    def ping(self, client: Any) -> None:
        from openai import NotFoundError

        with suppress(NotFoundError):  # Not every server lists its models.
            client.models.with_raw_response.list()

    def status_of(self, error: Exception) -> int | None:
        return getattr(error, "status_code", None)

    def send(self, client: Any, prompt: Prompt, audio: Waveform) -> ModelReply:
        messages = [{"role": "system", "content": prompt.instruction}]
        for clip, answer in prompt.examples:
            messages += [self._turn(clip, prompt), {"role": "assistant", "content": answer}]
        thinking = {"chat_template_kwargs": {"enable_thinking": self.thinking}}
        response = client.chat.completions.create(
            model=self.model,
            messages=[*messages, self._turn(audio, prompt)],
            temperature=self.temperature,
            top_p=self.top_p,
            seed=self.seed,
            max_tokens=self.max_tokens,
            extra_body=None if self.thinking is None else thinking,
        )
        return _reply(response)

    def _turn(self, audio: Waveform, prompt: Prompt) -> dict[str, Any]:
        data = base64.b64encode(wav_bytes(audio)).decode()
        forms = {
            "input_audio": {"data": data, "format": "wav"},
            "audio_url": {"url": f"data:audio/wav;base64,{data}"},
        }
        sound = {"type": self.audio_format, self.audio_format: forms[self.audio_format]}
        return {"role": "user", "content": [sound, {"type": "text", "text": prompt.request}]}


def _reply(response: Any) -> ModelReply:
    [choice] = response.choices
    message, counts = choice.message, response.usage
    usage = {
        "input_tokens": counts and counts.prompt_tokens,
        "output_tokens": counts and counts.completion_tokens,
    }
    reason = "refusal" if message.refusal else choice.finish_reason
    is_blocked = reason in ("refusal", "content_filter")
    # vLLM has used both names.
    reasoning = getattr(message, "reasoning", None) or getattr(message, "reasoning_content", None)
    return ModelReply(
        raw=message.content or message.refusal or "",
        ending="blocked" if is_blocked else "cut" if reason == "length" else "ok",
        reason=reason or "",
        reasoning=reasoning or "",
        usage={name: count for name, count in usage.items() if count is not None},
        model=response.model or "",
    )
