"""A user's own recogniser: a function, a class, an instance or another package's entry point."""

import json
import pickle
import sys
from functools import partial
from textwrap import dedent

import numpy as np
import pytest
from support.files import put
from support.listening import hear, loaded, noise
from support.processes import finish
from support.toy_systems import write_corpus

from phoneval import InputError, PhonevalError, list_systems
from phoneval.systems import Clip, System, find_system

AUDIO = noise(0.1)
MODULE = """
from phoneval import Prediction, System

VOWELS = {"a", "e", "i", "o", "u"}
number = 3

def plain(waveform, repeats: int = 1, loud=False):
    return ["P" if loud else "p", min(VOWELS)] * repeats

class Model:
    alphabet = "arpabet"

    def __init__(self, phone: str = "AA"):
        self.phone = phone

    def transcribe(self, waveform):
        return self.phone

model = Model("IY")

class Full(System):
    reads = frozenset({"language"})

    def __init__(self, checkpoint: str = ""):
        self.checkpoint = checkpoint

    def load(self, device):
        self.model = "loaded"

    def transcribe(self, clips):
        return [Prediction(clip.language) for clip in clips]

class Broken(Model):
    def __init__(self):
        raise OSError("no weights")

def two(waveform, rate):
    return ""
"""


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Write `mine.py` in the current folder, as if Python had just started."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(source=MODULE):
        put(tmp_path, "mine.py", dedent(source))
        sys.modules.pop("mine", None)

    write()
    yield write
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("name", "settings", "text", "alphabet"),
    [
        ("mine:plain", {}, "p a", "ipa"),
        ("mine:plain", {"repeats": "2", "loud": "yes"}, "P a P a", "ipa"),
        ("mine:plain", {"loud": "false"}, "p a", "ipa"),
        ("mine:Model", {"phone": "UW"}, "UW", "arpabet"),
        ("mine:model", {}, "IY", "arpabet"),
        ("mine:model.transcribe", {}, "IY", "ipa"),
        ("mine:Full", {}, "fra", "ipa"),
    ],
)
def test_each_kind_of_object_is_a_system(write_module, name, settings, text, alphabet):
    system = pickle.loads(pickle.dumps(find_system(name, settings)))
    identity = json.dumps(system.identity())
    system.load("cpu")
    assert (hear(system, AUDIO, language="fra").text, system.alphabet) == (text, alphabet)
    assert json.dumps(system.identity()) == identity


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("mine:plian", {}, "Did you mean plain"),
        ("mine:number", {}, "not a function"),
        ("mine:two", {}, "missing a required argument: 'rate'"),
        ("mine:plain", {"repeat": "2"}, "Did you mean repeats"),
        ("mine:plain", {"repeats": "two"}, "takes a whole number"),
        ("mine.py:plain", {}, "use mine:plain"),
        ("yours:plain", {}, "no module yours"),
        ("wisper:openai/whisper-tiny", {}, "Did you mean whisper:openai/whisper-tiny"),
    ],
)
def test_mistakes_are_explained(write_module, name, settings, message):
    with pytest.raises(InputError, match=message):
        find_system(name, settings)


def test_a_module_or_class_that_cannot_start_says_why(write_module):
    with pytest.raises(PhonevalError, match="OSError: no weights"):
        loaded("mine:Broken")
    write_module("import not_installed")
    with pytest.raises(InputError, match=r"importing mine failed.*not_installed"):
        find_system("mine:plain")


def test_one_clip_s_failure_is_its_own():
    def fussy(waveform):
        return {1: "a", 2: None}[len(waveform)]

    heard = loaded(fussy).transcribe([Clip(AUDIO[:length]) for length in (3, 2, 1)])
    assert [each.outcome for each in heard] == ["failed", "failed", "ok"]
    assert heard[0].error == "KeyError: 3"
    assert "returned NoneType" in heard[1].error


def test_the_identity_is_the_same_in_another_process(write_module):
    names = ["mine:plain", "mine:Model", "mine:model", "mine:Full"]
    script = f"import phoneval; print([phoneval.find_system(n).identity() for n in {names}])"
    assert finish("-c", script)[0].strip() == str([find_system(n).identity() for n in names])


@pytest.mark.parametrize("name", ["mine:plain", "mine:Model", "mine:model", "mine:Full"])
def test_an_edit_changes_the_identity(write_module, name):
    before = find_system(name).identity()
    write_module(MODULE.replace('"a", ', ""))
    assert find_system(name).identity() != before


@pytest.mark.parametrize(
    ("source", "name", "settings"),
    [
        (MODULE, "mine:Model", {"phone": "run/best.pt"}),
        (MODULE, "mine:Model", {"phone": "run"}),
        (MODULE, "mine:Full", {"checkpoint": "run"}),
        ("MODEL = 'run/best.pt'\ndef hear(waveform): return MODEL", "mine:hear", {}),
    ],
    ids=["file", "folder", "system", "source"],
)
def test_retrained_weights_change_the_identity(write_module, tmp_path, source, name, settings):
    write_module(source)
    put(tmp_path, "run/best.pt", "epoch 1")
    before = find_system(name, settings).identity()
    put(tmp_path, "run/train.log", "notes")
    assert find_system(name, settings).identity() == before
    put(tmp_path, "run/best.pt", "epoch 10")
    assert find_system(name, settings).identity() != before


@pytest.mark.parametrize(
    ("name", "file"),
    [("mine:Full", "best.pt"), ("mine:Full", "lexicon.txt"), ("mine:Model", "decode.yaml")],
)
def test_a_system_in_hand_sees_the_file_that_a_setting_names(write_module, tmp_path, name, file):
    put(tmp_path, file, "old")
    system = find_system(name, {"checkpoint" if name == "mine:Full" else "phone": file})
    before = system.identity()
    put(tmp_path, file, "newer")
    assert system.identity() != before


def test_a_table_changed_in_place_changes_the_identity_and_a_model_cache_does_not(write_module):
    write_module("CONFIG, CACHE = {'beams': [1]}, {}\ndef hear(waveform): return CONFIG, CACHE")
    system = find_system("mine:hear")
    before, module = system.identity(), sys.modules["mine"]
    module.CACHE["model"] = object()
    assert system.identity() == before
    module.CONFIG["beams"][0] = 4
    assert system.identity() != before


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise SystemExit(0)", "importing mine failed: SystemExit"),
        ("def __init__(self): 1 / 0", "failed to start: ZeroDivisionError"),
        ("def identity(self): return self.oops", "identity() failed: AttributeError"),
        ("def identity(self): return {'a': {1}}", "set is not JSON serializable"),
        ("reads = {'txt'}", "Did you mean text"),
        ("alphabet = 'ARPABET'", "Did you mean arpabet"),
    ],
)
def test_a_mistake_in_a_system_is_one_line(write_module, tmp_path, phoneval_cli, body, message):
    write_module(f"import phoneval\nclass Odd(phoneval.System):\n    {body}")
    manifest = write_corpus(tmp_path / "corpus", 1)
    [line] = phoneval_cli("run", "mine:Odd", manifest, status=2).stderr.splitlines()
    assert message in line


def test_a_check_that_raises_means_not_ready(write_module, phoneval_cli):
    write_module("import phoneval\nclass Odd(phoneval.System):\n    def check(self): import absent")
    assert "No module named 'absent'" in phoneval_cli("systems", "mine:Odd").stdout


def test_an_instance_is_named_for_its_class_and_needs_an_identity():
    class Bare(System):
        pass

    assert find_system(Bare()).name == "Bare"
    with pytest.raises(InputError, match="Bare needs an identity"):
        find_system(Bare()).identity()


def test_functions_made_in_python_differ_by_what_they_carry():
    import torch

    def carrying(value):
        return lambda waveform: str(value)

    def identities():
        torch.manual_seed(0)
        values = ["a", "b", np.zeros(9), np.ones(9), torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)]
        targets = [*map(carrying, values), *(partial(lambda w, x: x, x=each) for each in "ab")]
        return [json.dumps(find_system(target).identity()) for target in targets]

    assert identities() == identities()
    assert len(set(identities())) == 8


def test_another_package_adds_systems_by_entry_point(write_module, tmp_path, phoneval_cli):
    offered = "[phoneval.systems]\nmy-model = mine:Model\nmy-broken = absent:Model\n"
    put(tmp_path, "site/mine-1.dist-info/entry_points.txt", offered)
    put(tmp_path, "site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    (tmp_path / "mine.py").rename(tmp_path / "site/mine.py")
    sys.path.append(str(tmp_path / "site"))

    listed = {each["name"]: each for each in list_systems()}
    assert (listed["my-model"]["ready"], listed["my-model"]["gives"]) == (True, ["phones"])
    assert "no module absent" in listed["my-broken"]["remedy"]
    with pytest.raises(InputError, match="Did you mean my-model"):
        find_system("my-modle")
    manifest = write_corpus(tmp_path / "corpus", 2)
    summary = json.loads(phoneval_cli("run", "my-model", manifest, "--json").stdout)
    assert "hyp:arpabet" in summary["signature"]


def test_one_folders_module_never_runs_for_anothers(write_module, tmp_path, monkeypatch):
    find_system("mine:plain")
    monkeypatch.chdir(put(tmp_path, "other/mine.py", MODULE).parent)
    with pytest.raises(InputError, match=r"other.mine\.py cannot be imported"):
        find_system("mine:plain")
