import json
import random

import pytest
from sklearn.metrics import cohen_kappa_score
from support.files import put

import phoneval
from phoneval.charts import Chart


@pytest.fixture
def agree(tmp_path):
    def analyze(*transcripts, **options):
        files = [
            put(tmp_path, f"{name}.txt", "".join(f"u{n} {text}\n" for n, text in enumerate(texts)))
            for name, texts in zip("abc", transcripts, strict=False)
        ]
        return phoneval.analyze_agreement(*files, format="kaldi", out=tmp_path / "out", **options)

    return analyze


def words(seed, number=40):
    draw = random.Random(seed)
    return ["".join(draw.choices("ptksmnaiu", k=draw.randint(2, 7))) for _ in range(number)]


def test_matches_and_kappa_over_the_aligned_positions(agree):
    (pair,) = agree(["kat", "pit", "tapa"], ["kad", "pet", "tap"]).pairs
    assert (pair["matches"], pair["positions"], pair["agreement"]) == (7, 10, 70)
    assert pair["kappa"] == pytest.approx(cohen_kappa_score(list("katpittapa"), list("kadpettap-")))
    assert (pair["consonants"]["matches"], pair["consonants"]["positions"]) == (5, 6)
    assert pair["vowels"]["kappa"] == pytest.approx(cohen_kappa_score(list("aiaa"), list("aea-")))
    found = [(each["a"], each["b"], each["examples"]) for each in pair["disagreements"]]
    assert found == [("t", "d", ["u0"]), ("i", "e", ["u1"]), ("a", None, ["u2"])]


@pytest.mark.parametrize("convention", ["ipa", "prism"])
def test_swapping_the_sides_changes_nothing(agree, convention):
    (one,) = agree(words(1), words(2), convention=convention).pairs
    (other,) = agree(words(2), words(1), convention=convention).pairs
    mirrored = [each | {"a": each["b"], "b": each["a"]} for each in other["disagreements"]]
    assert one == other | {"disagreements": mirrored}
    assert one["kappa_interval"][0] < one["kappa"] < one["kappa_interval"][1]


def test_verdicts_tell_agreement_from_chance_and_from_too_little_data(agree):
    careless = [word.replace("t", "d") for word in words(1)]
    result = agree(words(1), careless, words(2))
    assert [(each["a"], each["b"]) for each in result.pairs] == [
        ("a.txt", "b.txt"),
        ("a.txt", "c.txt"),
        ("b.txt", "c.txt"),
    ]
    assert [each["answer"] == "yes" for each in result.verdicts] == [True, False, False]
    # Unrelated words still get a kappa above 0, which is why it is not the control.
    assert result.pairs[1]["kappa_interval"][0] > 0
    (chart,) = (each for each in result.section.blocks if isinstance(each, Chart))
    plotted = chart.panels[0].series
    assert [each.value for each in plotted[0].values] == [x["agreement"] for x in result.pairs]
    assert plotted[-1].values == [each["shuffled"] for each in result.pairs]

    few = agree(["kat", "pit"], ["kat", "pit"])
    assert few.verdicts[0]["answer"] == "cannot tell"
    assert few.pairs[0]["agreement_interval"] is None


def test_what_only_one_side_transcribed_is_no_disagreement(agree):
    with pytest.warns(phoneval.PhonevalWarning, match=r"only one of a.txt and b.txt.*u2"):
        assert agree(["kat", "pit"], ["kat", "pit", "mun"]).pairs[0]["agreement"] == 100
    with pytest.warns(phoneval.PhonevalWarning, match=r"xxx or yyy.*u1"):
        assert agree(["kat", "pit"], ["kat", "xxx"]).pairs[0]["agreement"] == 100
    with pytest.warns(phoneval.PhonevalWarning, match="blank for 1 utterance"):
        assert agree(["kat", ""], ["kat", "pit"]).pairs[0]["agreement"] == 50
    assert agree(["kat", ""], ["kat", "pit"], blank_references="skip").pairs[0]["agreement"] == 100


def test_kappa_is_undefined_where_both_write_one_phone_only(agree):
    (pair,) = agree(["a"], ["a"]).pairs
    assert (pair["agreement"], pair["kappa"], pair["consonants"]["agreement"]) == (100, None, None)


def test_the_command_takes_columns_and_its_result_is_in_the_report(phoneval_cli, tmp_path):
    table = put(tmp_path, "t.csv", "id,ana,ben\nu1,kat,kad\nu2,pit,pit\n")
    command = "analyze", "agreement", table, "--out", tmp_path / "out", "--hyp-column", "ana"
    (pair,) = json.loads(phoneval_cli(*command, "--hyp-column", "ben", "--json").stdout)["pairs"]
    assert (pair["a"], pair["b"], pair["matches"]) == ("ana", "ben", 5)
    page = phoneval.write_report(tmp_path / "out").read_text("utf-8")
    assert "Commonest disagreements of ana and ben" in page
    assert "at least two transcripts" in phoneval_cli(*command, status=2).stderr


def test_an_edited_table_stops_the_save_before_any_file_is_replaced(agree):
    summary, table, *_ = agree(words(1), words(2)).files
    table.write_text("my notes")
    before = summary.read_bytes()
    with pytest.raises(phoneval.InputError, match=f"will not replace .*{table.name}"):
        agree(words(1), words(3))
    assert (summary.read_bytes(), table.read_text()) == (before, "my notes")
