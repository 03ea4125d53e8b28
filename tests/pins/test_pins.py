"""What every command gives on real data: its JSON, the names of its files and the store's keys.

A release may add keys and files, but what is pinned changes only in a commit that says why. To
record a command's present output, run its test with PHONEVAL_RECORD_PINS=1.
"""

import json
import os
import shlex
import shutil
import warnings
from pathlib import Path

import pytest
from support.pins import differences, pin, sampled

PINS = Path(__file__).parent / "expected"
TIMIT = "data/timit-outputs/outputs.csv --ref-column reference"
ARCTIC = "data/l2arctic-outputs"
VOX = "voxangeles:data/voxangeles"
DIGITS = "listeners:Spectrum fsdd:data/fsdd --limit 24"
QUICKLY = "--seeds 2 --train max_epochs=2 --train min_epochs=1"
COMMANDS = {
    "score": [f"score {TIMIT} --hyp-column lv60 --by dialect --errors --out out"],
    "score-prism": [
        "score data/voxangeles/transcriptions/voxangeles_transcriptions.tsv --ref-column updated"
        " --hyp-column raw --id-column file --convention prism --by lang --errors --explain"
    ],
    "score-tokens": [f"score {ARCTIC}/human_seq {ARCTIC}/hyp --convention tokens --errors"],
    "score-detection": [
        f"score {ARCTIC}/human_seq {ARCTIC}/hyp --canonical {ARCTIC}/ref --convention arpabet"
    ],
    "score-timing": ["score examples/transcribers/first examples/transcribers/second --out out"],
    "compare": [f"compare {TIMIT} --hyp-column lv60 --hyp-column allosaurus --out out"],
    "run": [f"run hama {VOX} --limit 25 --convention prism --out out"],
    "run-tusom": ["run hama tusom2021:data/tusom2021 --limit 10 --out out"],
    "probe-transcript": [f"probe {DIGITS} --kind transcript {QUICKLY} --out out"],
    "probe-representation": [f"probe {DIGITS} --kind representation {QUICKLY} --out out"],
    "probe-prompt": [f"probe {DIGITS} --kind prompt --out out"],
    "benchmark": ["benchmark plan.toml --out out"],
    "masking": [f"analyze masking hama {VOX} --limit 12 --rates 0,0.5 --out out"],
    "overcorrection": [
        "analyze overcorrection hama speechocean762:data/speechocean762 --split test --limit 8"
        " --wrong-below 1.5 --out out"
    ],
    "overcorrection-files": [
        f"analyze overcorrection {ARCTIC}/human_seq {ARCTIC}/hyp --canonical {ARCTIC}/ref"
        " --convention arpabet --out out"
    ],
    "inventory": [f"analyze inventory hama {VOX} --limit 25 --out out"],
    "attribution": [f"analyze attribution {DIGITS} --clips 5 --train max_epochs=2 --out out"],
    "bias": [f"analyze bias {DIGITS} --kind prompt --out out"],
    "report": [f"run hama {VOX} --limit 4 --out out", "report out"],
    "demo": ["demo --out out"],
    "systems": ["systems zipa-ctc"],
    "data-check": [f"data check {VOX} --limit 50"],
    "data-list": ["data list"],
}
PLAN = """
systems = ["listeners:Spectrum"]
limit = 12
seeds = 1
kinds = ["transcript"]
training.transcript.max_epochs = 2

[[tasks]]
name = "PR-vox"
data = "data/voxangeles"

[[tasks]]
name = "Digits"
data = "fsdd:data/fsdd"
label = "digit"
"""


@pytest.fixture(scope="session")
def corpora(shared, tmp_path_factory):
    """A copy with a new path in each run, so a pin that depends on that path fails at once."""
    root = tmp_path_factory.mktemp("corpora")
    shutil.copytree(shared / "data", root / "data")
    return root


@pytest.fixture
def folder(corpora, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(corpora / "data")
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    (tmp_path / "plan.toml").write_text(PLAN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PHONEVAL_DATA", str(tmp_path / "fetched"))
    return tmp_path


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_gives_what_it_gave(name, folder, corpora, phoneval_cli):
    with warnings.catch_warnings(action="ignore"):
        for command in COMMANDS[name]:
            printed = phoneval_cli(*shlex.split(command), "--json").stdout
    found = pin(json.loads(printed), folder, corpora)
    path = PINS / f"{name}.json"
    if os.environ.get("PHONEVAL_RECORD_PINS"):
        path.write_text(json.dumps(sampled(found), ensure_ascii=False, indent=0) + "\n", "utf-8")
        pytest.skip("recorded")
    changes = differences(json.loads(path.read_text("utf-8")), found)
    assert not changes, "\n".join(sorted(changes))
