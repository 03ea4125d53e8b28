"""Mispronunciation detection."""

import json

import pytest

from phoneval import InputError, detect_mispronunciations

COUNTS = "true_accepts", "false_rejects", "false_accepts", "correct_diagnoses", "diagnosis_errors"


def counts(*texts, **options):
    found = detect_mispronunciations(*texts, "arpabet", **options)
    return [getattr(found, name) for name in COUNTS]


def test_the_worked_case():
    texts = "DH IH S B EH D", "D IY S B EH T", "D IH Z P EH K"
    assert counts(*texts) == [1, 2, 1, 1, 1]
    found = detect_mispronunciations(*texts, "arpabet").to_dict()
    rates = [found[name] for name in ("precision", "recall", "f1", "diagnosis_error_rate")]
    assert rates == pytest.approx([50, 200 / 3, 400 / 7, 50])


@pytest.mark.parametrize(
    ("heard", "predicted", "expected"),
    [
        ("K AE", "K AE", [2, 0, 0, 1, 0]),
        ("K AE", "K AE T", [2, 0, 1, 0, 0]),
        ("K AE T AH", "K AE T AH", [3, 0, 0, 1, 0]),
        ("K AE T AH", "K AE T", [3, 0, 1, 0, 0]),
        ("K AE T AH", "K AE T UW", [3, 0, 0, 0, 1]),
        ("K AE T", "K AE T S", [3, 1, 0, 0, 0]),
    ],
)
def test_gaps(heard, predicted, expected):
    assert counts("K AE T", heard, predicted) == expected


def test_phones_that_only_the_system_inserted_can_be_ignored():
    assert counts("K AE T", "K AE T", "K AE T S", insertion_rule="ignore") == [3, 0, 0, 0, 0]


def test_iterators_are_read_once():
    assert counts(iter(["K AE"]), iter(["K AE"]), iter(["K AE"])) == [2, 0, 0, 0, 0]


def test_a_rate_with_no_denominator_is_undefined():
    found = detect_mispronunciations("kæt", "kæt", "kæt").to_dict()
    assert (found["precision"], found["recall"], found["f1"]) == (None, None, None)


def test_every_utterance_needs_canonical_phones():
    with pytest.raises(InputError, match="no canonical phones for b"):
        detect_mispronunciations({"a": "ə"}, {"a": "ə", "b": "ə"}, {"a": "ə", "b": "ə"})


def test_l2arctic(shared, phoneval_cli):
    canonical, heard, predicted = (
        shared / "data/l2arctic-outputs" / name for name in ("ref", "human_seq", "hyp")
    )

    def detection(hypothesis):
        options = "--canonical", canonical, "--convention", "arpabet", "--json"
        return json.loads(phoneval_cli("score", heard, hypothesis, *options).stdout)["detection"]

    real, perfect, deaf = map(detection, (predicted, heard, canonical))
    assert (perfect["f1"], perfect["diagnosis_errors"]) == (100, 0)
    assert (deaf["recall"], deaf["false_rejects"]) == (0, 0)
    assert real["true_rejects"] + real["false_accepts"] == deaf["false_accepts"]
    assert round(real["f1"], 1) == 52.0


def test_the_limit_names_the_side_that_passes_it():
    with pytest.raises(InputError, match="canonical text of 1 has 100,002 phones"):
        detect_mispronunciations("pa" * 50_001, "pa", "pa")


def test_missing_predictions_get_a_warning():
    said = {"u1": "kæt", "u2": "pɪɡ"}
    with pytest.warns(UserWarning, match="no hypothesis for 1 of 2"):
        assert detect_mispronunciations(said, said, {"u1": "kæt"}).false_rejects == 3
