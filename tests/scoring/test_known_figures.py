"""Figures that other scorers have printed, and worked cases."""

import csv
import json

import pytest

from phoneval import PhonevalWarning, score

WORKED = [("p", "b"), ("a", "i"), ("kʰæt", "kæt"), ("kæt", "kæ"), ("kæt", "kæts"), ("kæt", "")]


def test_pfer_is_pooled():
    result = score(*zip(*WORKED, strict=True), "prism")
    assert [each.feature_cost for each in result.per_utterance.values()] == [2, 6, 2, 45, 45, 133]
    assert (round(result.pfer, 3), round(result.per, 3)) == (34.673, 57.143)


def test_prism_warns_of_each_symbol_that_it_loses():
    with pytest.warns(
        PhonevalWarning, match=r"lost from the reference.*ɝ U\+025D ×2, ʧ U\+02A7 ×1"
    ):
        assert score("bɝdɝʧ", "bd", "prism").per == 0


def test_prism_counts_tone_digits_in_pfer_alone():
    with pytest.warns(PhonevalWarning, match="PFER alone"):
        result = score("ma", "ma⁵", "prism")
    assert (result.per, round(result.pfer, 3)) == (0, 27.083)


def test_voxangeles_under_prism(shared, phoneval_cli):
    table = shared / "data/voxangeles/transcriptions/voxangeles_transcriptions.tsv"
    columns = "--ref-column", "updated", "--hyp-column", "raw"
    found = json.loads(
        phoneval_cli("score", table, *columns, "--convention", "prism", "--json").stdout
    )
    assert (found["utterances"], found["reference_phones"]) == (5446, 22830)
    assert (round(found["pfer"], 4), round(found["per"], 4)) == (4.67, 9.4875)
    assert (found["substitutions"], found["deletions"], found["insertions"]) == (1326, 289, 551)
    assert len(found["by"]["language"]) == 95


def test_l2arctic_as_kaldi_printed_it(shared, phoneval_cli):
    folder = shared / "data/l2arctic-outputs"
    sides = folder / "human_seq", folder / "hyp"
    found = json.loads(phoneval_cli("score", *sides, "--convention", "tokens", "--json").stdout)
    line = (
        "%WER {per:.2f} [ {errors} / {reference_phones}, "
        "{insertions} ins, {deletions} del, {substitutions} sub ]"
    )
    assert line.format(**found) == (folder / "per").read_text().splitlines()[0]


def test_every_worked_case(shared, phoneval_cli, tmp_path):
    with (shared / "cases.tsv").open(encoding="utf-8") as lines:
        cases = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(cases) >= 36
    for case in cases:
        for side in ("reference", "hypothesis"):
            (tmp_path / side).write_text(f"utt1 {case[side]}\n", encoding="utf-8")
        arguments = "score", tmp_path / "reference", tmp_path / "hypothesis", "--json"
        refused = case["errors"] == "refused"
        result = phoneval_cli(*arguments, *case["options"].split(), status=2 * refused)
        if refused:
            assert "--convention arpabet" in result.stderr, case
        else:
            found = json.loads(result.stdout)
            expected = int(case["errors"]), int(case["reference_phones"])
            assert (found["errors"], found["reference_phones"]) == expected, case
