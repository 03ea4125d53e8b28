"""The opening answers, for scripted systems whose truth is known."""

import json
import random

import pytest
from support.reports import save, settle, texts, write_regions

from phoneval.report.contents import Finding, gather_findings
from phoneval.verdicts import Verdict

CHANCE = random.Random(0)
SAID = ["".join(CHANCE.choices("ptksmnaiu", k=8)) for _ in range(200)]


def wrong_in(count):
    return ["x" * count + text[count:] for text in SAID]


def answers(verdicts):
    return {(each["system"], each["question"]): each["answer"] for each in verdicts}


@pytest.mark.parametrize(
    ("heard", "accurate", "listens"),
    [
        (wrong_in(1), "yes", "yes"),
        (wrong_in(6), "no", "yes"),
        (["patakina"] * len(SAID), "no", "no"),
        (SAID[:3], "cannot tell", "cannot tell"),
    ],
    ids=["listens well", "listens badly", "guesses", "too little data"],
)
def test_a_verdict_is_the_truth(tmp_path, phoneval_cli, heard, accurate, listens):
    save(tmp_path, "one", SAID[: len(heard)], heard)
    assert answers(json.loads(phoneval_cli("report", tmp_path, "--json").stdout)["verdicts"]) == {
        ("one", "accurate"): accurate,
        ("one", "listens"): listens,
        ("one", "useful"): "cannot tell",
        ("one", "robust"): "cannot tell",
    }


def test_a_system_that_a_control_beats_is_not_measured_against_half_of_it(tmp_path, phoneval_cli):
    save(tmp_path, "one", SAID, ["ʃ" * 20] * len(SAID))
    assert "), no better than the " in phoneval_cli("report", tmp_path).stdout


@pytest.mark.parametrize("speakers", [4, 10])
def test_a_verdict_on_few_speakers_says_so(tmp_path, phoneval_cli, speakers):
    columns = {"speaker": [f"s{number % speakers}" for number in range(len(SAID))]}
    save(tmp_path, "one", SAID, wrong_in(1), columns=columns)
    printed = phoneval_cli("report", tmp_path).stdout
    assert "one is accurate" in printed
    assert ("speakers, this may not hold for others." in printed) == (speakers < 10)


def test_the_page_the_terminal_and_json_agree(tmp_path, phoneval_cli, open_page):
    for name, count in (("good", 1), ("poor", 6)):
        save(tmp_path, name, SAID, wrong_in(count))
    verdicts = json.loads(phoneval_cli("report", tmp_path, "--json").stdout)["verdicts"]
    printed = phoneval_cli("report", tmp_path).stdout
    page = open_page(tmp_path / "report.html")
    shown = [
        each.removesuffix(" Evidence: words") for each in texts(page.locator(".findings dd > p"))
    ]
    assert shown == [each["text"] for each in verdicts]
    assert all(each in printed for each in shown)
    badges = texts(page.locator(".findings dt .answer"))
    assert badges[:4] == ["Yes", "Yes", "Not tested", "Not tested"]
    page.click(".findings a")
    settle(page)
    assert page.url.endswith(verdicts[0]["evidence"])
    assert page.inner_text(".board h3:focus") == "words"


def test_a_run_gives_the_verdicts_that_its_report_opens_with(tmp_path, phoneval_cli):
    command = "run", "support.reports:careful", write_regions(tmp_path), "--out", tmp_path
    ran = json.loads(phoneval_cli(*command, "--json").stdout)["verdicts"]
    reported = json.loads(phoneval_cli("report", tmp_path, "--json").stdout)["verdicts"]
    assert [each["answer"] for each in ran] == ["yes", "yes"]
    assert [each["text"] for each in ran] == [each["text"] for each in reported[:2]]
    assert all(each["text"] in phoneval_cli(*command).stdout for each in ran)


def test_a_no_is_not_hidden_behind_a_yes():
    found = [Finding(Verdict("listens", "one", x, x), x) for x in ("cannot tell", "yes", "no")]
    listens = gather_findings(found)["one"][1]
    assert listens.verdict.answer == "no"
    assert listens.tally == "Other results: 1 yes and 1 cannot tell"
