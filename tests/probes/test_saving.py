"""`version1/` was written by the first release. Never remake it: users' probes look like that."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.planted import planted_job

from phoneval.errors import InputError
from phoneval.probes import saving, training
from phoneval.probes.trained import TrainedProbe

VERSION1 = Path(__file__).parent / "version1"
[REPRESENTATION] = VERSION1.glob("probes/*/seed-1/probe.npz")


def test_a_version_1_probe_is_found_and_not_trained_again(tmp_path, monkeypatch):
    job = planted_job("representation", tmp_path)
    monkeypatch.setattr(training, "_Trainer", None)
    [(_, outputs)] = training.train(job, 1, shutil.copytree(VERSION1, tmp_path / "out"), "cpu")
    assert job.target.score(job.labels[job.parts.test], job.target.decode(outputs)) > 95


def test_a_version_1_transcript_probe_opens():
    # So that it compresses, all of its weights are zero but the last bias, which is (0, 1).
    trained = TrainedProbe(VERSION1 / "transcript.npz", [])
    [loss] = trained.losses(trained.embed("pa")[None], [2], ["a"])
    assert loss == pytest.approx(np.log(1 + np.e))


def test_a_newer_probe_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(saving, "PROBE_FORMAT", saving.PROBE_FORMAT + 1)
        saving.save_arrays(tmp_path / "probe.npz", {}, {})
    with pytest.raises(InputError, match="Upgrade phoneval"):
        saving.load_arrays(tmp_path / "probe.npz")


def test_nothing_is_unpickled(tmp_path):
    saving.save_arrays(tmp_path / "probe.npz", {}, {"weights": {"w": np.array([{}])}})
    with pytest.raises(InputError, match="damaged"):
        saving.load_arrays(tmp_path / "probe.npz", "weights")


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.integers(-1000, 200), st.binary(min_size=1, max_size=4), st.booleans())
def test_any_damage_gives_the_same_outputs_or_a_clear_error(tmp_path_factory, at, noise, cut):
    whole, path = REPRESENTATION.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.npz"
    at %= len(whole)
    path.write_bytes(whole[:at] + noise + (b"" if cut else whole[at + len(noise) :]))
    try:
        _, found = saving.load_arrays(path, "outputs")
    except InputError:
        return
    _, expected = saving.load_arrays(REPRESENTATION, "outputs")
    assert np.array_equal(found["outputs"]["test"], expected["outputs"]["test"])
