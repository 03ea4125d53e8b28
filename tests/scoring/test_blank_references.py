"""A blank reference may be silence, or a clip that nobody has transcribed yet."""

import json
import warnings

import pytest
from support.files import put

from phoneval import InputError, PhonevalWarning, score

SAID, HEARD = ["pata", "", " "], ["bata", "kiki", "mu"]


def test_the_default_scores_them_and_gives_both_figures():
    with pytest.warns(PhonevalWarning, match=r"blank for 2 of 3 .* 175\.00 with them and 25\.00"):
        result = score(SAID, HEARD)
    assert result.per == 175
    assert [each["per"] for each in result.to_dict()["alternatives"]] == [25]


@pytest.mark.parametrize(("rule", "per", "groups"), [("score", 175, "xyz"), ("skip", 25, "z")])
def test_a_chosen_rule_needs_no_warning(rule, per, groups):
    with warnings.catch_warnings(action="error"):
        result = score(SAID[::-1], HEARD[::-1], blank_references=rule, columns={"g": list("xyz")})
    assert (result.per, "".join(result.by("g"))) == (per, groups)


@pytest.mark.parametrize(("rule", "message"), [("skip", "leaves nothing"), ("drop", "unknown")])
def test_refusals(rule, message):
    with pytest.raises(InputError, match=message):
        score([""], ["a"], blank_references=rule)


def test_the_commands(phoneval_cli, tmp_path):
    table = put(tmp_path, "t.csv", "said,a,b,dict\npata,bata,pata,pata\n,kiki,mu,ka\n")
    one = table, "--ref-column", "said", "--hyp-column", "a"
    shown = phoneval_cli("score", *one).stdout
    assert "125.00" in shown
    assert "With --blank-references skip: PER 25.00" in shown
    skip = "--blank-references", "skip", "--json"
    found = json.loads(phoneval_cli("score", *one, "--canonical-column", "dict", *skip).stdout)
    assert (found["per"], found["detection"]["true_rejects"]) == (25, 0)
    found = json.loads(phoneval_cli("compare", *one, "--hyp-column", "b", *skip).stdout)
    assert found["differences"][0]["per"]["difference"] == -25
