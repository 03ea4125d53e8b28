import pytest
from support.layouts import make_corpus, write_lines
from support.reports import Guesser, careful, careless, texts, values, write_regions
from support.tones import Ear

import phoneval
from phoneval.analyses import result
from phoneval.phones.ipa_chart import ipa_chart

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
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(result, "_draw", lambda *_: [])  # The page draws its own figures.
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
    return found, phoneval.write_report(out)


@pytest.fixture
def page(analysed, open_page):
    return open_page(analysed[1])


def test_masking_curves_of_two_runs_share_a_chart(analysed, page):
    card = page.locator(".masking")
    rates = [rate for each in analysed[0]["masking"] for rate in each.rates]
    assert texts(card.locator(".legend li")) == ["careless", "ear"]
    assert values(card.locator("[data-metric=pfer]")) == [each["pfer"] for each in rates]
    # Each point lies where the axis's own labels put its value.
    plot = card.locator(".plot").first
    top = float(texts(plot.locator("text.end"))[-1])
    height = float(plot.locator(".grid").first.get_attribute("y1"))
    heights = plot.locator("polyline").evaluate_all(
        "all => all.flatMap(l => [...l.points].map(p => p.y))"
    )
    drawn = [top * (1 - y / height) for y in heights]
    assert drawn == pytest.approx([each["pfer"] for each in rates], abs=0.05)


def test_overcorrection_equals_the_json(analysed, page):
    (system,) = analysed[0]["overcorrection"].systems
    row = page.locator(".overcorrection .beside tbody tr")
    for key in ("overcorrection", "accuracy", "contrast"):
        expected = [system[key], *(system["interval"][key] or [])]
        assert values(row.locator(f"[data-metric={key}]")) == expected
    assert system["overcorrection"] == 50
    assert texts(row.locator("th")) == [system["system"]]


def test_inventories_stand_on_the_ipa_chart_with_their_status_in_words(analysed, page):
    for language in analysed[0]["inventory"].languages:
        page.select_option(".inventory select", label=language["language"])
        panel = page.locator(".inventory [data-panel]:visible")
        assert sorted(texts(panel.locator(".phone"))) == sorted(
            f"{status} {each['phone']}"
            for status in ("found", "missed", "spurious")
            for each in language[status]
        )
        exact = [language["exact"][key] for key in ("precision", "recall", "f1")]
        assert values(panel)[:3] == exact


def test_phones_with_marks_stand_with_their_letters():
    (consonants, vowels), others = ipa_chart(["qʼ", "tʰ", "t", "ç", "t͡ʃ", "ⁿd", "ã̰ː", "aɪ", "Q"])
    assert consonants.columns == ["alveolar", "postalveolar", "palatal", "uvular"]
    assert consonants.rows == {
        "plosive": [["t", "tʰ", "ⁿd"], [], [], ["qʼ"]],
        "affricate": [[], ["t͡ʃ"], [], []],
        "fricative": [[], [], ["ç"], []],
    }
    assert (vowels.columns, vowels.rows) == (["front"], {"open": [["ã̰ː"]]})
    assert others == ["Q", "aɪ"]


def test_attribution_gives_each_phone_its_weight_as_a_number_too(analysed, page):
    examples = analysed[0]["attribution"].examples
    assert examples
    for example, shown in zip(examples, page.locator(".weights").all(), strict=True):
        assert texts(shown.locator(".ipa")) == example["phones"]
        assert values(shown) == example["weights"]
        assert shown.locator("[class^=for-]").count() == sum(w > 0 for w in example["weights"])


def test_bias_shows_each_labels_two_shares(analysed, page):
    runs = analysed[0]["bias"].runs
    for run, table in zip(runs, page.locator(".shares").all(), strict=True):
        keys = ("true_share", "predicted_share")
        assert values(table) == [each[key] for each in run["shares"] for key in keys]
    assert "28.6°N, 77.2°E" in texts(page.locator(".shares th"))


def test_names_and_replies_stay_text_and_no_folder_is_named(analysed, page):
    assert "<i>biased" in page.inner_text(".bias")
    assert page.locator("img, .bias i, .overcorrection th b").count() == 0
    assert str(analysed[1].parent) not in page.content()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nothing_spills_off_a_phones_screen(analysed, open_page, scheme):
    page = open_page(analysed[1], viewport={"width": 340, "height": 700}, color_scheme=scheme)
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    # A table's width depends on the reader's fonts, so each must be free to scroll.
    assert page.locator("table:not(.scroller table)").count() == 0
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")
