"""Intervals and paired differences."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from phoneval import InputError, compare_scores, score
from phoneval.columns import Units
from phoneval.scoring.comparison_views import comparison_chart
from phoneval.scoring.intervals import Resampler, holm
from phoneval.scoring.views import group_charts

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
        (score(["pa", "ti"], ["pa", "ti"], tone="score"), "different signatures .*tone:score"),
        (score(["pa"], ["pa"]), "same utterances: 2"),
        (score(["pa", "tu"], ["pa", "ti"]), "different references for 2"),
    ],
)
def test_unlike_scores_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        compare_scores({"a": score(["pa", "ti"], ["pa", "ti"]), "b": other})


@pytest.mark.parametrize("size", [2, 3, 4, 11, 40])
def test_small_samples_agree_with_students_t(size):
    values = np.random.default_rng(size).normal(0.6, 1, size)
    counts = np.column_stack([values, np.ones(size)])
    estimate = Resampler(Units.each(size), 20_000).estimate(counts, lambda s: s[:, 0] / s[:, 1])
    expected = stats.ttest_1samp(values, 0)
    assert estimate.student_p == pytest.approx(expected.pvalue, rel=0.15)
    if size > 10:
        assert estimate.interval == pytest.approx(list(expected.confidence_interval()), abs=0.06)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_intervals_of_groups_and_gaps_cover_a_known_truth_with_ten_speakers():
    coverage = runpy.run_path(Path(__file__).parents[2] / "benchmarks/intervals.py")["coverage"]
    found = coverage(10, trials=300)
    assert all(91 < found[name] < 99 for name in ("group", "gap", "gap in a group")), found


def test_a_group_has_an_interval_from_ten_units_and_otherwise_a_reason(errors):
    speakers = np.arange(SIZE) % 19
    columns = {"speaker": speakers, "site": np.where(speakers < 10, "big", "small")}
    summary = with_errors(errors, columns=columns).to_dict(by=["site", "speaker"])
    big, small = summary["by"]["site"].values()
    assert big["interval"]["per"][0] < big["per"] < big["interval"]["per"][1]
    assert small["interval"]["per"] is None
    assert "only 9 speakers" in small["interval"]["reason"]
    assert "too narrow" in summary["interval"]["caution"]
    one_speaker = summary["by"]["speaker"]["0"]["interval"]
    assert (one_speaker["unit"], len(one_speaker["per"])) == ("utterance", 2)

    plotted = group_charts(summary)[0].panels[0].series[0].values
    assert [each[:2] for each in plotted] == [
        (e["per"], e["interval"]["per"]) for e in (big, small)
    ]


def test_the_parts_of_a_gap_add_up_to_it():
    said = ["pata", "kiki", "mu", "sola", ""]
    options = {"columns": {"g": ["x", "x", "y", None, "z"]}, "blank_references": "score"}
    old = score(said, ["bata", "kiki", "mua", "sola", ""], **options)
    new = score(said, ["pata", "gig", "m", "sol", "e"], **options)
    comparison = compare_scores({"old": old, "new": new}, by="g")
    (pair,) = comparison.differences
    for metric in ("per", "pfer"):
        groups = [each["contribution"] for each in pair["by"]["g"].values()]
        for parts in (groups, pair["by_kind"].values()):
            assert sum(each[metric] for each in parts) == pytest.approx(pair[metric]["difference"])
    phones = {each["phone"]: round(each["per"] * 14 / 100, 6) for each in pair["by_phone"]}
    assert phones == {"k": 2, "e": 1, "i": 1, "u": 1, "p": -1}

    *_, gaps, by_phone = comparison_chart(comparison).panels
    assert gaps.series[0].values[0][:2] == (pair["per"]["difference"], pair["per"]["interval"])
    assert by_phone.series[0].values == [each["per"] for each in pair["by_phone"]]
