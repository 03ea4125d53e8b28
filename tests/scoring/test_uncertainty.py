"""Intervals and paired differences."""

import numpy as np
import pytest
from scipy import stats

from phoneval import InputError, compare_scores, score

SIZE = 300


def with_errors(counts, **options):
    return score(["a" * 10] * len(counts), ["a" * (10 - each) for each in counts], **options)


@pytest.fixture
def errors():
    return np.random.default_rng(0).integers(0, 8, SIZE)


def test_the_interval_agrees_with_scipy_and_repeats(errors):
    result = with_errors(errors)
    expected = stats.bootstrap([10 * errors], np.mean, method="percentile", rng=0)
    assert result.interval(resamples=5000)["per"] == pytest.approx(
        list(expected.confidence_interval), abs=0.2
    )
    assert result.interval() == result.interval() != result.interval(seed=1) | {"seed": 0}


def test_a_large_corpus_has_the_interval_that_theory_gives():
    errors = np.random.default_rng(1).integers(0, 8, 25_000)
    low, high = with_errors(errors).interval()["per"]
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(10 * errors), rel=0.1)


def test_speakers_are_resampled_whole():
    counts = np.repeat([0, 2, 4, 6, 8], SIZE // 5)
    speakers = {str(number): int(each) for number, each in enumerate(counts, 1)}
    result = with_errors(counts, columns={"speaker": speakers})
    by_speaker, by_utterance = result.interval(), result.interval(by="utterance")
    assert (by_speaker["unit"], by_speaker["units"]) == ("speaker", 5)
    assert np.ptp(by_speaker["per"]) > 5 * np.ptp(by_utterance["per"])


def test_one_utterance_has_no_interval():
    assert score("pa", "ba").interval()["per"] is None


def test_pairing_finds_a_small_steady_difference(errors):
    worse = errors + (np.arange(SIZE) < 15)
    systems = {"a": with_errors(errors), "b": with_errors(worse), "c": with_errors(errors)}
    comparison = compare_scores(systems)
    steady, same, _ = (pair["per"] for pair in comparison.differences)
    assert steady["difference"] == pytest.approx(0.5)
    assert steady["significant"]
    assert comparison.systems["a"]["interval"]["per"][1] > comparison.systems["b"]["per"]
    assert same == {"difference": 0, "interval": [0, 0], "p": 1, "significant": False}
    assert len(comparison.to_frame()) == 6


def test_order_of_utterances_does_not_break_the_pairs(errors):
    references = {str(number): "a" * 10 for number in range(SIZE)}
    heard = {id_: "a" * each for id_, each in zip(references, errors, strict=True)}
    backwards = dict(reversed(references.items()))
    comparison = compare_scores({"a": score(references, heard), "b": score(backwards, heard)})
    assert comparison.differences[0]["per"]["interval"] == [0, 0]


def test_systems_may_write_different_alphabets():
    systems = {"a": score("kæt", "kæt"), "b": score("kæt", "K AE1 D", hyp_alphabet="arpabet")}
    comparison = compare_scores(systems)
    assert "|hyp:arpabet+ipa|" in comparison.signature
    assert comparison.differences[0]["per"]["difference"] == pytest.approx(100 / 3)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (score(["pa", "ti"], ["pa", "ti"], tone="score"), "unlike signatures .*tone:score"),
        (score(["pa"], ["pa"]), "same utterances: 2"),
        (score(["pa", "tu"], ["pa", "ti"]), "different references for 2"),
    ],
)
def test_unlike_scores_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        compare_scores({"a": score(["pa", "ti"], ["pa", "ti"]), "b": other})
