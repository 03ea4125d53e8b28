"""`version1/` was written by the first release. Never remake it: users' stores look like that."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from phoneval.formats.audio import AudioFile
from phoneval.records import Interval, Prediction, Utterance
from phoneval.running.inference import answer, hidden_states, transcribe
from phoneval.systems import Prompt

FIXTURE = Path(__file__).parent / "version1"
UTTERANCES = [
    Utterance("whole", AudioFile(FIXTURE / "clip.wav"), text="word", language="eng"),
    Utterance("span", AudioFile(FIXTURE / "clip.wav", 0.01, 0.03), text="wörd", language="deu"),
]
PROMPT = Prompt("Listen.", "Which?", {"type": "object"}, [(np.ones(2, np.float32), "{}")])


@pytest.fixture(autouse=True)
def old_store(toy, log, out):
    shutil.copytree(FIXTURE / "store", out / "store")
    toy.reads = frozenset({"audio", "text", "language"})
    log.set_fault("load", "raise")


def test_transcripts_open(toy, out):
    assert transcribe(toy, UTTERANCES, out)["whole"] == Prediction(
        "t k", [Interval(0.0, 0.015, "t"), Interval(0.015, 0.03, "k")]
    )


def test_answers_open(toy, out):
    assert answer(toy, UTTERANCES, PROMPT, out)["span"].text == '{"clip": 2}'


def test_hidden_states_open(toy, out):
    states = np.load(hidden_states(toy, UTTERANCES, "last", out)["span"], allow_pickle=False)
    np.testing.assert_allclose(states.ravel(), UTTERANCES[1].audio.load()[:16], atol=2**-12)
