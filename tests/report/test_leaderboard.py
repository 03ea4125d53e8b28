import pytest
from support.reports import save, save_contest, texts, values

from phoneval import write_report
from phoneval.formats.results import read_results
from phoneval.formats.scoring.saving import load_tally
from phoneval.report.boards import gather_boards
from phoneval.scoring.compare import compare_scores

SAID = {"a": "pata", "b": "kiti", "c": "musa"}
HEARD = {"a": "bata", "b": "kiti", "c": "mua"}


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    out = tmp_path_factory.mktemp("contest")
    return save_contest(out), write_report(out)


def names(page):
    return texts(page.locator(".scores tbody th"))


def test_the_figures_equal_the_json(contest, open_page):
    saved, path = contest
    page = open_page(path)
    for name, result in saved.items():
        summary, row = (
            result.summary,
            page.locator(".scores tbody tr", has=page.locator(f"a:text-is('{name}')")),
        )
        for metric in ("per", "pfer"):
            expected = [summary[metric], *summary["interval"][metric]]
            assert values(row.locator(f"[data-metric={metric}]")) == expected
        for key in ("substitutions", "deletions", "insertions"):
            assert values(row.locator(f"[data-metric={key}]")) == [summary[key]]


def test_paired_differences_are_those_of_compare(contest, open_page):
    saved, path = contest
    pair = compare_scores({name: load_tally(saved[name]) for name in ("sharp", "dull")})
    test = pair.differences[0]["pfer"]
    row = open_page(path).locator(".differences tr", has_text="dull minus sharp")
    assert values(row.locator("td").first) == [test["difference"], *test["interval"], test["p"]]


def test_ties_are_marked_in_words_and_share_a_rank(contest, open_page):
    page = open_page(contest[1])
    assert names(page) == ["sharp", "keen", "dull"]
    assert texts(page.locator(".scores .rank")) == ["1=", "1=", "3"]
    ties = texts(page.locator("[data-metric=pfer] .tie"))
    assert ties == ["tied with keen", "tied with sharp"]
    assert texts(page.locator(".verdict")) == ["No clear winner by PFER: sharp is tied with keen."]


def test_a_heading_sorts_by_mouse_and_by_keyboard(contest, open_page):
    page = open_page(contest[1])
    page.click(".scores button:text-is('System')")
    assert names(page) == ["dull", "keen", "sharp"]
    page.press(".scores button:text-is('Missed')", "Enter")
    page.keyboard.press("Space")
    assert names(page)[0] == "dull"
    assert texts(page.locator(".scores [aria-sort=descending] button")) == ["Missed"]
    page.click(".scores button:text-is('PFER')")
    assert names(page) == ["sharp", "keen", "dull"]


def test_convention_and_provenance_are_in_plain_words(contest, open_page):
    about = texts(open_page(contest[1]).locator(".board .about dd"))
    assert about[0] == "The references were transcribed by people who listened (two listeners)."
    assert "Stress is ignored; tone is ignored; silence is left out" in about[1]
    assert about[2] == "From resampling by speaker, of which there are 12."


def test_methods_can_be_copied_and_cite_what_was_used(contest, open_page):
    saved, path = contest
    page = open_page(path, permissions=["clipboard-read", "clipboard-write"])
    page.click("[data-copy=methods-text]")
    page.wait_for_selector("button:text-is('Copied')")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "We scored sharp, keen and dull on words (60 utterances, 360 reference phones" in copied
    assert saved["dull"].summary["signature"] in copied
    cited = [each.partition(",")[0] for each in texts(page.locator("#references p"))]
    assert cited == ["Bharadwaj", "Bisani", "Mortensen"]


@pytest.mark.parametrize(
    "other",
    [
        {"convention": "prism"},
        {"stress": "score"},
        {"references": SAID | {"c": "musi"}},
        {"references": SAID | {"d": "pi"}, "hypotheses": HEARD | {"d": "pi"}},
        {"extra": {"data": {"data": "manifest:noisy/words.csv"}}},
    ],
    ids=["convention", "option", "reference", "utterances", "audio"],
)
def test_unlike_scores_are_never_ranked_together(tmp_path, other):
    usual = {"references": SAID, "hypotheses": HEARD}
    usual["extra"] = {"data": {"data": "manifest:clean/words.csv"}}
    for name, changes in (("one", {}), ("two", {}), ("odd", other)):
        save(tmp_path, name, **usual | changes)
    boards = gather_boards(read_results(tmp_path))
    assert [sorted(each.name for each in b.entries) for b in boards] == [["one", "two"], ["odd"]]
    assert boards[0].title != boards[1].title


def test_systems_of_one_name_are_told_apart(tmp_path):
    for name, extra in [
        ("hf:/models/a/final", {}),
        ("hf:/models/b/final", {}),
        ("llm", {"settings": {"model": "small", "api_key": "hunter2"}}),
    ]:
        save(tmp_path, name, SAID, HEARD, extra=extra)
    (board,) = gather_boards(read_results(tmp_path))
    expected = ["hf:final", "hf:final (2)", "llm (model=small, api_key)"]
    assert [each.name for each in board.entries] == expected


def test_a_convention_with_no_features_ranks_by_per(tmp_path, report_of):
    save(tmp_path, "worse", ["a b c"], ["x y c"], convention="tokens")
    save(tmp_path, "better", ["a b c"], ["a y c"], convention="tokens")
    page = report_of(tmp_path)
    assert names(page) == ["better", "worse"]
    assert "PFER" not in page.inner_text(".board") + page.inner_text("#list")
    assert "too little to resample" in page.inner_text(".board")
    assert page.locator("#references").count() == 0


@pytest.mark.filterwarnings("ignore::phoneval.PhonevalWarning")
def test_references_with_no_phones_have_no_rate(tmp_path, report_of):
    for name in ("one", "two"):
        save(tmp_path, name, ["", ""], ["pa", ""], columns={"language": {"1": "a", "2": "b"}})
    page = report_of(tmp_path)
    assert "No error rate is defined" in page.inner_text(".verdict")
    assert "NaN" not in page.inner_text("main")
