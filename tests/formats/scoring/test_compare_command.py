"""`phoneval compare`, and what `score` and `compare` save."""

import json

import pytest
from support.files import put

from phoneval import compare_files

SIZE = 40


@pytest.fixture
def files(tmp_path):
    texts = {"ref.txt": "pata", "old/hyp.txt": "bata", "new/hyp.txt": "bada"}
    return [
        put(tmp_path, name, "".join(f"u{number} {text}\n" for number in range(SIZE)))
        for name, text in texts.items()
    ]


@pytest.fixture
def compared(phoneval_cli):
    return lambda *arguments: json.loads(phoneval_cli("compare", *arguments, "--json").stdout)


def test_files_with_one_name_are_told_apart(phoneval_cli, compared, files):
    found = compared(*files)
    assert found == compare_files(files).to_dict()
    (pair,) = found["differences"]
    assert (pair["a"], pair["b"], pair["per"]["difference"]) == ("old/hyp.txt", "new/hyp.txt", 25)
    assert "+25.00" in phoneval_cli("compare", *files).stdout
    assert len(compared(*files[:2], files[1])["systems"]) == 2


def test_columns_of_a_table(compared, tmp_path):
    table = put(tmp_path, "t.csv", "ref,a,b\npa,pa,ba\nti,ti,ti\n")
    found = compared(table, "--ref-column", "ref", "--hyp-column", "a", "--hyp-column", "b")
    assert {name: each["per"] for name, each in found["systems"].items()} == {"a": 0, "b": 25}


def test_prediction_files(compared, tmp_path):
    def predictions(text):
        record = {"pred": [{"processed_transcript": text}], "passthrough": {"target": "pa"}}
        return put(tmp_path, f"{text}/transcription.json", json.dumps({"0": record}))

    found = compared(predictions("pa"), predictions("ba"))
    assert found["differences"][0]["per"]["difference"] == 50


def test_saved_results_compare_as_their_files_do(phoneval_cli, compared, files, tmp_path):
    direct = compared(*files, "--out", tmp_path / "out")
    saved = sorted((tmp_path / "out/results").glob("*.json"), reverse=True)
    assert compared(*saved) == direct

    phoneval_cli("score", *files[:2], "--tone", "score", "--out", tmp_path / "tonal")
    (tonal,) = (tmp_path / "tonal/results").glob("*.json")
    assert "unlike signatures" in phoneval_cli("compare", saved[0], tonal, status=2).stderr
    saved[0].with_suffix(".jsonl").unlink()
    assert "missing or damaged" in phoneval_cli("compare", *saved, status=2).stderr


def test_a_rerun_replaces_its_result_and_another_file_adds_one(phoneval_cli, files, tmp_path):
    for hypothesis in (files[1], files[1], files[2]):
        phoneval_cli("score", files[0], hypothesis, "--out", tmp_path / "out")
    assert len(list((tmp_path / "out/results").glob("*.json"))) == 2


@pytest.mark.parametrize(("order", "limit", "status"), [(1, 24, 1), (1, 25, 0), (-1, 0, 0)])
def test_a_regression_fails_a_build(phoneval_cli, files, order, limit, status):
    result = phoneval_cli(
        "compare", files[0], *files[1:][::order], "--fail-above", limit, status=status
    )
    assert ("minus" in result.stderr) == bool(status)


def test_one_hypothesis_is_too_few(phoneval_cli, files):
    assert "at least two" in phoneval_cli("compare", *files[:2], status=2).stderr


@pytest.mark.parametrize(("command", "count"), [("score", 2), ("compare", 3)])
def test_report_and_csv(phoneval_cli, files, tmp_path, command, count):
    page, table = tmp_path / "pages/mine.html", tmp_path / "rows.csv"
    phoneval_cli(command, *files[:count], "--report", page, "--csv", table)
    assert "hyp.txt" in page.read_text("utf-8")
    assert "25.0" in table.read_text("utf-8-sig")


@pytest.mark.parametrize("speakers", [2, 12])
def test_few_speakers_come_with_a_caution(phoneval_cli, tmp_path, speakers):
    rows = "".join(f"s{number % speakers},pa,pa,ba\n" for number in range(24))
    table = put(tmp_path, "t.csv", "speaker,said,a,b\n" + rows)
    columns = "--ref-column", "said", "--hyp-column", "a", "--hyp-column", "b"
    assert ("too narrow" in phoneval_cli("compare", table, *columns).stdout) == (speakers == 2)


def test_a_transcript_among_saved_results_is_not_called_damaged(phoneval_cli, tmp_path):
    text = put(tmp_path, "ref.txt", "u1 kæt")
    phoneval_cli("score", text, text, "--out", tmp_path)
    (saved,) = tmp_path.glob("results/*.json")
    assert "or only transcripts" in phoneval_cli("compare", saved, text, status=2).stderr
