from phoneval.phones.ipa_chart import ipa_chart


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
