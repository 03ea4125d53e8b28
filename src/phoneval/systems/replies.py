"""Reading what an audio language model replied."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from phoneval.records import Outcome, Prediction


@dataclass(frozen=True)
class Reply:
    raw: str
    ending: Literal["ok", "blocked", "cut"] = "ok"
    reason: str = ""
    """The server's own word for why the reply ended."""
    reasoning: str = ""
    usage: Mapping[str, int] = field(default_factory=dict)
    model: str = ""
    """The model that the server says it used."""


def read_reply(reply: Reply, schema: Mapping[str, Any]) -> Prediction:
    """The reply's JSON object as text or, with no text, the way in which the reply fell short."""
    answer, thoughts = split_reasoning(reply.raw)
    details = {"raw": reply.raw, "usage": dict(reply.usage), "model": reply.model}
    if reasoning := reply.reasoning or thoughts:
        details["reasoning"] = reasoning

    def short(outcome: Outcome, error: str) -> Prediction:
        return Prediction(outcome=outcome, error=error, details=details)

    if reply.ending != "ok":
        return short(reply.ending, f"the reply ended with {reply.reason}")
    if not answer.strip():
        return short("empty", "the reply was empty")
    if (found := _first_object(answer, schema)) is None:
        return short("unparseable", "the reply held no JSON object of the kind asked for")
    return Prediction(found, details=details)


def split_reasoning(raw: str) -> tuple[str, str]:
    """A reply's answer, and what it holds between `<think>` tags."""
    thoughts, _, answer = raw.rpartition("</think>")
    answer, _, unfinished = answer.partition("<think>")
    return answer, (thoughts + unfinished).replace("<think>", "").strip()


def _first_object(text: str, schema: Mapping[str, Any]) -> str | None:
    """Models wrap their JSON in code fences and courtesies."""
    for brace in re.finditer(r"\{", text):
        try:
            found, _ = json.JSONDecoder().raw_decode(text, brace.start())
            if all(key in found for key in schema.get("required", ())):
                # Encoding rejects the lone surrogates that JSON escapes can spell.
                return json.dumps(found, ensure_ascii=False, allow_nan=False).encode().decode()
        except (ValueError, RecursionError):
            continue
    return None
