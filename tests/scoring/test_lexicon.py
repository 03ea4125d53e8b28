"""References from words."""

import random
from pathlib import Path

import pocketsphinx
import pytest

from phoneval import InputError, score, score_files

LEXICON = {
    "the": ["DH AH0", "DH AH1", "DH IY0"],
    "quick": "K W IH1 K",
    "brown": "B R AW1 N",
    "fox": "F AA1 K S",
    "jumps": "JH AH1 M P S",
    "over": "OW1 V ER0",
    "lazy": "L EY1 Z IY0",
    "dog": "D AO1 G",
}
SENTENCE = "The quick brown fox jumps over the lazy dog."
SAID = "DH AH0 K W IH1 K B R AW1 N F AA1 K S JH AH1 M P S OW1 V ER0 DH AH0 L EY1 Z IY0 D AO1 G"


@pytest.mark.parametrize(
    ("old", "new", "stress", "per"),
    [
        ("F AA1", "P AA1", "ignore", 3.2),
        ("M P S", "M S", "ignore", 3.2),
        ("AO1 G", "AO1 G Z", "ignore", 3.2),
        ("OW1", "OW2", "score", 3.2),
        ("OW1", "OW2", "ignore", 0),
        ("DH AH0", "DH IY0", "score", 0),
    ],
)
def test_the_quick_brown_fox(old, new, stress, per):
    result = score(SENTENCE, SAID.replace(old, new), "arpabet", lexicon=LEXICON, stress=stress)
    assert (result.reference_phones, round(result.per, 1)) == (31, per)
    assert result.provenance.kind == "dictionary"


def test_with_a_whole_cmudict(tmp_path):
    dictionary = Path(pocketsphinx.get_model_path(), "en-us", "cmudict-en-us.dict")
    (tmp_path / "words").write_text(SENTENCE)
    (tmp_path / "phones").write_text(SAID)
    result = score_files(tmp_path / "words", tmp_path / "phones", "arpabet", lexicon=dictionary)
    assert (result.reference_phones, result.per) == (31, 0)
    assert str(result.provenance) == "a dictionary (cmudict-en-us.dict)"


def test_variants_are_chosen_for_the_whole_utterance():
    lexicon = {"one": ["T AH", "T AH N"], "two": ["N UW", "UW"]}
    assert score("one two", "T AH N UW", "arpabet", lexicon=lexicon).errors == 0


def test_an_ipa_hypothesis_against_an_arpabet_lexicon():
    assert score("lazy dog", "leɪzi dɔɡ", lexicon=LEXICON).per == 0


def test_unknown_words_are_listed():
    with pytest.raises(InputError, match=r"lacks 3 .*cat \(in 1\), 42 \(in 2\), & \(in 2\)"):
        score(["the cat", "42 & cat"], ["", ""], "arpabet", lexicon=LEXICON)


def test_a_marker_is_not_read_as_the_word_inside_it():
    with pytest.raises(InputError, match=r"lacks 2 .*\[dog\] \(in 1\), <fox>"):
        score("the [dog] <fox>", "", "arpabet", lexicon=LEXICON)


def test_the_score_with_stress_takes_the_variants_that_suit_it():
    result = score("the dog", "DH AH1 D AO1 G", "arpabet", lexicon=LEXICON)
    assert [each["errors"] for each in result.to_dict()["alternatives"]] == [0]


def test_variants_are_chosen_across_a_long_utterance():
    lexicon = {"one": ["T AH", "T AH N"], "two": ["UW", "N UW", "M UW"], "a": "AH"}
    words, said = "a" + " one two" * 250, "AH" + " T AH N M UW T AH UW" * 125
    assert score(words, said, "arpabet", lexicon=lexicon).errors == 0


def test_too_many_phones_are_refused_before_variants_are_chosen():
    with pytest.raises(InputError, match="reference of 1 has 100,002 phones"):
        score("the " * 50_001, "DH AH0", "arpabet", lexicon=LEXICON)


def test_the_search_near_the_usual_variants_finds_what_a_full_search_does(monkeypatch):
    rng = random.Random(0)
    labels = ["P", "T", "K", "S", "AA", "IY", "UW"]
    lexicon = {
        word: [" ".join(rng.choices(labels, k=rng.randint(1, 5))) for _ in range(3)]
        for word in "abcdefghij"
    }
    words = rng.choices(list(lexicon), k=500)
    phones = " ".join(rng.choice(lexicon[word]) for word in words).split()
    said = " ".join(rng.choice(labels) if rng.random() < 0.2 else each for each in phones)
    near = score(" ".join(words), said, "arpabet", lexicon=lexicon)
    monkeypatch.setattr("phoneval.scoring.lexicon._REACH", len(phones))
    assert near.references == score(" ".join(words), said, "arpabet", lexicon=lexicon).references
