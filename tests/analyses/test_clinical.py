"""Worked cases, model-labelled from the definitions in docs/clinical.md."""

import csv
import json

import pytest
from support.files import put

import phoneval
from phoneval.analyses.clinical.processes import read_processes
from phoneval.charts import Chart


@pytest.fixture
def count(tmp_path):
    def analyze(*rows, header="target,actual", **options):
        table = put(tmp_path, "sample.csv", "\n".join([header, *rows]) + "\n")
        columns = {"ref_column": "target", "hyp_column": "actual"}
        return phoneval.analyze_clinical(table, out=tmp_path / "out", **columns, **options)

    return analyze


def cases(result, process):
    found = result.processes[process]
    return found["occurrences"], found["opportunities"]


# For each process, a word that shows it, and one with an opportunity and another error.
WORKED = {
    "fronting": ("ki,ti", "ki,pi"),
    "palatal fronting": ("ʃu,su", "ʃu,fu"),
    "backing": ("tu,ku", "tu,pu"),
    "stopping": ("si,ti", "si,θi"),
    "gliding": ("ɹu,wu", "ɹu,lu"),
    "vocalization": ("bɛl,bɛo", "bɛl,bɛw"),
    "voicing": ("pi,bi", "pi,ti"),
    "devoicing": ("zu,su", "zu,du"),
    "deaffrication": ("tʃu,ʃu", "tʃu,dʒu"),
    "affrication": ("ʃu,tʃu", "ʃu,tu"),
    "denasalization": ("ni,di", "ni,mi"),
    "glottalization": ("ʌp,ʌʔ", "ʌp,ʌt"),
    "lateralization": ("si,ɬi", "si,θi"),
    "cluster reduction": ("stɹi,ti", "tɹi,twi"),
    "cluster deletion": ("æsk,æ", "æsk,æs"),
    "initial consonant deletion": ("kæt,æt", "stɑp,tɑp"),
    "final consonant deletion": ("kæt,kæ", "nɛst,nɛs"),
    "consonant deletion": ("æpə,æə", "æpə,æbə"),
    "vowel deletion": ("sɪ,s", "sɪ,si"),
}


def test_every_rule_has_its_worked_cases():
    assert WORKED.keys() == read_processes().keys()


@pytest.mark.parametrize("process", WORKED)
def test_a_rule_counts_the_word_that_shows_it_and_not_the_other(count, process):
    result = count(*WORKED[process])
    assert cases(result, process) == (1, 2)
    (example,) = result.processes[process]["examples"]
    assert f"{example['target']},{example['production']}" == WORKED[process][0]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("ɡɹin,din", "fronting, cluster reduction, consonant deletion"),
        ("sku,tu", "fronting, cluster reduction, consonant deletion"),
        ("sli,di", "stopping, voicing, cluster reduction, consonant deletion"),
        ("æpəl,æpo", "vocalization"),
        ("æpəl,æpə", "final consonant deletion, consonant deletion"),
        ("ɪɹ,ɪə", "vocalization"),
        ("tʃɪp,tsɪp", "palatal fronting"),
        ("dʒæm,dzæm", "palatal fronting"),
        ("sʌn,tsʌn", "affrication"),
        ("kæt,kæts", ""),
        ("sʌn,psʌn", ""),
        ("bəˈnænə,ˈnænə", "consonant deletion, vowel deletion"),
        ("ðə kæt,kæt", "consonant deletion, vowel deletion"),
    ],
)
def test_common_productions_show_the_processes_that_textbooks_name(count, word, expected):
    found = [name for name, each in count(word).processes.items() if each["occurrences"]]
    assert ", ".join(found) == expected


def test_those_productions_keep_their_phones(count):
    result = count("ɪɹ,ɪə", "æpəl,æpo", "tʃɪp,tsɪp")
    assert (result.pcc, result.pvc, result.consonants["inserted"]) == (40, 75, 0)
    made = {label: each["count"] for label, each in result.inventory.items()}
    assert made == {"p": 2, "ts": 1, "ɪ": 2, "ə": 1, "æ": 1, "o": 1}
    assert count("ˈɪɹ,ɪə", convention=phoneval.Convention(stress="score")).pvc == 0


def test_two_ways_to_type_r_get_a_warning(count):
    with pytest.warns(phoneval.PhonevalWarning, match="targets have ɹ and the productions r"):
        assert count("ɹɛd,rɛd").pcc == 50


def test_insertions_are_apart_from_pcc_and_spoil_only_the_whole_word(count):
    result = count("blu,bəlu", "kæt,tæts", "dɔɡ,dɔɡ", "fɪʃ,fi")
    assert (result.pcc, result.pvc, result.whole_word) == (75, 75, 25)
    assert result.consonants == {
        "targets": 8,
        "correct": 6,
        "accuracy": 75,
        "substituted": 1,
        "deleted": 1,
        "inserted": 1,
    }
    assert result.vowels["inserted"] == 1


@pytest.mark.parametrize("target", ["tʃaɪm", "t͡ʃa͡ɪm", "ʧaɪm", "t ʃ a ɪ m"])
def test_affricates_and_diphthongs_are_one_phone_however_they_are_written(count, target):
    result = count(f"{target},ʃam")
    assert list(result.phones) == ["tʃ", "m", "aɪ"]
    assert (result.pcc, result.pvc, cases(result, "cluster reduction")) == (50, 0, (0, 0))


def test_ts_is_a_cluster_unless_it_is_tied_or_listed(count):
    assert cases(count("kæts,kæs"), "cluster reduction") == (1, 1)
    assert cases(count("t͡sa,sa"), "deaffrication") == (1, 1)
    assert count("t͡sa,tsa").pcc == 100
    assert cases(count("tsa,sa", compounds="ts"), "deaffrication") == (1, 1)
    assert count("tʃa,tʃa", compounds="").consonants["targets"] == 2
    with pytest.raises(phoneval.InputError, match=r"two IPA letters.*'tsx'"):
        count("ta,ta", compounds="tsx")


def test_arpabet_counts_as_its_ipa(count):
    for convention in (
        "arpabet",
        phoneval.Convention(ref_alphabet="arpabet", hyp_alphabet="arpabet"),
    ):
        result = count("CH AY1 M,SH AY1", convention=convention)
        assert (result.pcc, result.pvc) == (0, 100)
        assert cases(result, "deaffrication") == cases(result, "final consonant deletion") == (1, 1)
    result = count("CH AY1 M,SH AY1", convention="arpabet")
    assert result.processes["deaffrication"]["examples"][0]["target"] == "CH AY M"
    assert {x: each["is_vowel"] for x, each in result.inventory.items()} == {
        "SH": False,
        "AY": True,
    }


def test_words_keep_their_own_edges(count):
    result = count("bɪɡ ɡoʊt,bɪ doʊt", "ɪt ʃʊd,ɪtʃʊd", "ðə kæt,ðə ʌm kæt")
    assert result.words == {"targets": 6, "correct": 4, "accuracy": pytest.approx(66.667, 1e-4)}
    assert cases(result, "final consonant deletion") == (1, 5)
    assert cases(result, "cluster reduction") == (0, 0)
    assert result.phones["ɡ"]["errors"] == {"": 1, "d": 1}
    assert result.unmarked_targets == 0


def test_a_target_with_no_boundary_is_one_word_and_the_output_says_so(count):
    result = count("ðəkæt,ðəkæ")
    assert result.words["targets"] == 1
    assert "no word boundary: 1 of 1. Each counts as one word" in result.section.blocks[0].text()
    assert "a count, not a diagnosis" in result.verdicts[0]["text"]


def test_accuracy_by_position_and_the_inventory(count):
    result = count("kɪk,tɪk", "kʊki,tʊti")
    positions = result.phones["k"]["positions"]
    assert {name: (x["correct"], x["targets"]) for name, x in positions.items()} == {
        "initial": (0, 2),
        "final": (1, 1),
        "medial": (0, 1),
    }
    assert result.inventory["t"]["positions"] == {"initial": 2, "medial": 1}
    assert result.inventory["k"]["positions"] == {"final": 1}


def test_speakers_and_sessions_are_apart_and_the_top_figures_pool_them(count):
    rows = "ki,ti,Ana,1", "kæt,kæt,Ana,2", "kæt,kæt,Ana,2", "ki,ti,Ben,1"
    result = count(*rows, header="target,actual,Speaker,Session")
    assert result.pcc == pytest.approx(100 * 4 / 6)
    pcc = {by: {name: x["pcc"] for name, x in groups.items()} for by, groups in result.by.items()}
    assert pcc == {
        "speaker": {"Ana": 80, "Ben": 0},
        "speaker,session": {"Ana × 1": 0, "Ana × 2": 100, "Ben × 1": 0},
    }
    (chart,) = (each for each in result.section.blocks if isinstance(each, Chart))
    assert [each.value for each in chart.panels[0].series[0].values] == [0, 100, 0]


def test_ten_utterances_give_an_interval_and_fewer_give_the_reason(count):
    low, high = count(*["ki,ti", "kæt,kæt"] * 5).intervals["pcc"]
    assert 0 < low < 100 * 10 / 15 < high < 100
    few = count("ki,ti", "kæt,kæt")
    assert few.intervals["pcc"] is None
    assert "2 utterances" in few.no_interval


def test_unintelligible_utterances_are_left_out_and_counted(count):
    with pytest.warns(phoneval.PhonevalWarning, match=r"xxx|yyy"):
        result = count("kæt,xxx", "yyy dɔɡ,a dɔ", "ki,ki")
    assert (result.pcc, result.utterances, result.left_out_ids) == (100, 1, ["1", "2"])
    with pytest.warns(phoneval.PhonevalWarning, match=r"blank or not IPA for 2 targets.*xxx"):
        assert count("kæt,", "ki,-", "ki,ki").consonants["deleted"] == 3


def test_a_users_rules_extend_the_table_and_count_no_phone_twice(count, tmp_path):
    rules = (
        "Process;Target;Production;Position\n"
        "Lisp;s z;θ ð;\n"
        "lisp;fricative + alveolar;dental;initial\n"
        "lisp;cluster;reduced;\n"
        "fronting;k g;t d;final\n"
    )
    result = count("sɪs,θɪs", "spɪ,θɪ", "kɪɡ,tɪd", rules=put(tmp_path, "rules.csv", rules))
    assert cases(result, "lisp") == (2, 3)
    assert cases(result, "fronting") == (1, 1)
    assert cases(result, "stopping") == (0, 3)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("x,fricatve,stop,", r"rules.csv:2: .*'fricatve'. Did you mean fricative"),
        ("x,s,,", r"rules.csv:2: .*`deleted`"),
        ("x,s,t,last", r"rules.csv:2: unknown position 'last'"),
        ("x,s,reduced,", r"rules.csv:2: only the targets"),
        ("x,cluster,stop,", r"rules.csv:2: the production of `cluster`"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(count, tmp_path, rule, message):
    rules = put(tmp_path, "rules.csv", f"process,target,production,position\n{rule}\n")
    with pytest.raises(phoneval.InputError, match=message):
        count("ki,ti", rules=rules)


def test_the_command_reads_chat_and_its_result_is_in_the_report(phoneval_cli, tmp_path):
    lines = (
        "*CHI:\tspoon .",
        "%mod:\tspun",
        "%pho:\tpun",
        "*CHI:\tred .",
        "%mod:\tɹɛd",
        "%pho:\twɛd",
    )
    chat = put(tmp_path, "visit.cha", "\n".join(["@UTF8", "@Begin", *lines, "@End", ""]))
    command = "analyze", "clinical", chat, "--ref-tier", "mod", "--hyp-tier", "pho"
    printed = phoneval_cli(*command, "--out", tmp_path / "out").stdout
    assert "spun→pun" in printed
    found = json.loads(phoneval_cli(*command, "--out", tmp_path / "out", "--json").stdout)
    assert (found["pcc"], found["pvc"], found["whole_word"]) == (60, 100, 0)
    (processes,) = (tmp_path / "out/results").glob("*-processes.csv")
    rows = csv.DictReader(processes.read_text("utf-8-sig").splitlines())
    assert next(row for row in rows if row["process"] == "gliding")["occurrences"] == "1"
    page = phoneval.write_report(tmp_path / "out").read_text("utf-8")
    assert "not a diagnosis" in page
    assert "cluster reduction" in page
    refused = phoneval_cli(*command, "--convention", "prism", status=2)
    assert "knows no words" in refused.stderr
