import pytest

from phoneval.scoring import inventory
from phoneval.scoring.inventory import InventoryScore, published_inventory

REFERENCE, FOUND = published_inventory(["pataka"]), published_inventory(["pʰata", "bi"])


def test_the_published_scorers_example():
    assert inventory.exact_match(REFERENCE, FOUND) == pytest.approx((40, 50, 44.444), abs=1e-3)
    assert inventory.feature_match(REFERENCE, FOUND).f1 == pytest.approx(94.8, abs=0.05)


@pytest.mark.parametrize("found", [[], ["z"]])
def test_no_overlap_scores_zero(found):
    assert inventory.exact_match(REFERENCE, found) == (0, 0, 0)


@pytest.mark.parametrize(
    ("text", "phones"),
    [("ma˥˩", "m a"), ("ˀma", "ˀ m a"), ("ˈgɡ", "ɡ"), ("t͡ʃ tʃ", "t͡ʃ t ʃ"), ("a <sil> <<fp>>", "a")],
)
def test_what_counts_as_a_phone(text, phones):
    assert published_inventory([text]) == set(phones.split())


def test_each_figure_is_averaged_apart():
    scores = [InventoryScore(100, 25, 40), InventoryScore(25, 100, 40)]
    assert inventory.mean_score(scores) == (62.5, 62.5, 40)


def test_baselines_never_see_the_language_itself():
    pairs = [(set(phones), set(phones)) for phones in ("ab", "ac", "ad")]
    assert inventory.baselines(pairs) == {"chance": 50, "majority": pytest.approx(40)}
    assert inventory.baselines(pairs[:1]) == {}
