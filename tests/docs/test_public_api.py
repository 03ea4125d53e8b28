"""The public surface. Add to what is pinned here; never take from it."""

import inspect
import re
from pathlib import Path

import click
import pytest

import phoneval
from phoneval.cli import cli

HERE = Path(__file__).parent
PAGE = (HERE.parents[1] / "docs/api.md").read_text("utf-8")
CALLS = dict(re.findall(r"^- `(\w+)(\(.*\))`$", PAGE, re.MULTILINE))
CLASSES = dict(re.findall(r"^\| `(\w+)` \| (.*)", PAGE, re.MULTILINE))
SCORE_KEYS = """per pfer wer weighted_per utterances reference_phones errors substitutions deletions
    insertions feature_cost signature provenance interval alternatives by mean_over confusions
    runaways timing detection audit warnings""".split()


def usages(command, name):
    context = click.Context(command)
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            yield from usages(command.get_command(context, each), f"{name} {each}")
    else:
        options = (each for each in command.params if isinstance(each, click.Option))
        yield " ".join([name, *sorted(flag for each in options for flag in each.opts)])


def test_the_page_lists_every_name():
    assert sorted(CALLS | CLASSES) == sorted(phoneval.__all__)
    assert all(getattr(phoneval, name).__name__ == name for name in phoneval.__all__)


@pytest.mark.parametrize("name", CALLS)
def test_signatures(name):
    signature = inspect.signature(getattr(phoneval, name))
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    assert str(inspect.Signature(bare)) == CALLS[name]


def test_results_have_what_the_page_lists(tmp_path):
    manifest = Path(phoneval.__file__).parent / "demo/assets/synthetic-sample.csv"
    run = phoneval.run(lambda waveform: "ə", manifest, limit=2, out=tmp_path)
    results = {
        "RunResult": run,
        "Score": run.score,
        "Comparison": phoneval.compare_scores({"a": run.score, "b": run.score}),
        "TranscribeResult": phoneval.TranscribeResult,
        "ProbeResult": phoneval.ProbeResult,
        "BenchmarkResult": phoneval.BenchmarkResult(None, {}),
        "AnalysisResult": phoneval.AnalysisResult(None, None, [], []),
    }
    for name, result in results.items():
        for attribute in ["to_dict", "to_frame", *re.findall(r"`(\w+)", CLASSES[name])]:
            assert attribute in dir(result) or hasattr(result, attribute), (name, attribute)
    assert run.score.to_dict().keys() >= set(SCORE_KEYS)
    assert run.to_dict().keys() > {*SCORE_KEYS, "system", "corpus", "failed", "transcripts"}


def test_commands_and_their_options():
    assert list(usages(cli, "phoneval")) == (HERE / "commands.txt").read_text().splitlines()
