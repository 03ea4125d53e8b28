import pytest
from support.charts import Svg
from support.layouts import make_corpus, write_lines
from support.reports import (
    Guesser,
    careful,
    careless,
    listed_ids,
    settle,
    texts,
    write_regions,
)
from support.tones import Ear

import phoneval
from phoneval.analyses.registry import ANALYSES

REASONING = "<img src=x onerror=alert(1)> rolled consonants"


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """A real result of each analysis, and the page of them all."""
    out = tmp_path_factory.mktemp("analysed")
    regions = write_regions(out / "regions")
    make_corpus("voxangeles", out)
    timed = f"voxangeles:{out / 'voxangeles'}"
    lines = {"heard": "sɪŋ dɪs", "dictionary": "θɪŋ ðɪs", "<b>model": "θɪŋ dɪs"}
    heard, dictionary, model = (
        write_lines(out / f"{name}.txt", [[f"u{n}", text] for n in range(3)])
        for name, text in lines.items()
    )
    asked = {"label": "region", "out": out}
    systems = (careful, Guesser("<i>biased", 2, REASONING))
    prompted = [phoneval.probe(each, regions, kind="prompt", **asked) for each in systems]
    place = phoneval.probe(careless, regions, kind="prompt", label=["lat", "lon"], out=out)
    brief = {"seeds": 1, "training": {"max_epochs": 1}}
    trained = phoneval.probe(careful, regions, kind="transcript", **brief, **asked)
    found = {
        "masking": [
            phoneval.analyze_masking(each, timed, rates=[0, 0.5], out=out)
            for each in (careless, Ear())
        ],
        "overcorrection": phoneval.analyze_overcorrection_files(
            heard, model, canonical=dictionary, out=out
        ),
        "inventory": phoneval.analyze_inventory(
            careful, regions, inventory=dict.fromkeys(("eng", "fra"), "p t k qʼ a i u"), out=out
        ),
        "attribution": phoneval.analyze_attribution(trained, clips=3),
        "bias": phoneval.analyze_bias(*prompted, place),
    }
    phoneval.run(careful, regions, out=out)
    return found, phoneval.write_report(out)


@pytest.fixture
def page(analysed, open_page):
    return open_page(analysed[1])


def test_each_analysis_has_its_card_with_its_verdicts(analysed, page):
    for kind, found in analysed[0].items():
        card = page.locator(f"#analyses .{kind}")
        assert texts(card.locator("h3")) == [ANALYSES[kind].heading]
        for result in found if isinstance(found, list) else [found]:
            for verdict in result.to_dict()["verdicts"]:
                assert verdict["text"] in card.text_content()


def test_masking_curves_of_two_runs_share_a_chart_with_their_chance_lines(analysed, page):
    rates = [rate for each in analysed[0]["masking"] for rate in each.rates]
    errors, _, restored = map(
        Svg, page.locator(".masking svg.chart").evaluate_all("all => all.map(s => s.outerHTML)")
    )
    curves = errors.points("polyline", stroke_width="1.8")
    drawn = [value for each in curves for value in errors.y(each[:, 1])]
    assert sorted(drawn) == pytest.approx(sorted(each["pfer"] for each in rates), abs=0.1)
    assert {"careless", "ear", "by chance"} <= set(restored.texts)


def test_a_menu_shows_one_language_of_an_inventory_with_its_statuses(analysed, page):
    names = {"eng": "English (eng)", "fra": "French (fra)"}
    for language in analysed[0]["inventory"].languages:
        page.select_option(".inventory select", label=names[language["language"]])
        panel = page.locator(".inventory [data-option]:visible")
        for status in ("found", "missed", "spurious"):
            expected = sorted(each["phone"] for each in language[status])
            assert sorted(texts(panel.locator(f".{status} .ipa"))) == expected


@pytest.mark.parametrize("how", ["click", "tap", "keyboard"])
def test_a_phone_of_an_inventory_leads_to_its_examples(analysed, open_page, how):
    page = open_page(analysed[1], has_touch=True)
    link = page.locator(".inventory .found:visible").first
    phone = link.get_attribute("data-phone")
    link.press("Enter") if how == "keyboard" else getattr(link, how)()
    page.wait_for_selector("dialog[open] dd")
    assert all(phone in text for text in texts(page.locator("dialog li .written")))
    if how == "click":
        shared = open_page(analysed[1], "#" + page.url.partition("#")[2])
        assert shared.inner_text("#examples-title") == f"Examples of {phone}"
    elif how == "keyboard":
        page.go_back()
        settle(page)
        assert link.evaluate("link => link === document.activeElement")
    else:
        page.tap("dialog a")
        assert listed_ids(page)
        assert page.input_value("[name=phone]") == phone
        assert not page.is_visible("dialog")


def test_every_phone_on_the_page_is_a_link(page):
    assert page.locator("table .phone[role=link]").count() > 10
    assert texts(page.locator("table .phone:not([role=link])")) == []
    assert page.locator(".attribution svg [data-phone]").count()


def test_names_and_replies_stay_text_and_no_folder_is_named(analysed, page):
    assert "<i>biased" in page.text_content(".bias")
    assert page.locator("img, .bias i, .overcorrection th b").count() == 0
    exports = page.evaluate(
        """async () => {
            const bytes = Uint8Array.from(atob(exports.textContent), c => c.charCodeAt(0));
            const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
            return new Response(text).text();
        }"""
    )
    assert str(analysed[1].parent) not in page.content() + exports


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nothing_spills_off_a_phones_screen(analysed, open_page, scheme):
    page = open_page(analysed[1], viewport={"width": 340, "height": 700}, color_scheme=scheme)
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    red = "(node, key) => parseInt(getComputedStyle(node)[key].slice(4))"
    background = page.locator("body").evaluate(red, "backgroundColor")
    lettering = page.locator(".masking svg text").first.evaluate(red, "fill")
    assert (background < 128, lettering > 128) == (scheme == "dark",) * 2
