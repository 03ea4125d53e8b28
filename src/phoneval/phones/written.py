"""`--units written`: the user's spaces, or else their tie bars, say what one phone is."""

from phoneval.phones.features import phone_class
from phoneval.phones.ipa import IpaReader
from phoneval.phones.units import Kind, Reader, Reading, Unit


def mark_spacing(text: str) -> str:
    """End a spaced text with a space and any other with none, so each piece shows which it is."""
    tokens = text.split()
    return " ".join(tokens) + " " * (len(tokens) > 1)


class WrittenUnitsReader(IpaReader):
    start = Reader.start  # type: ignore[assignment]
    step = Reader.step  # type: ignore[assignment]

    def read(self, text: str) -> Reading:
        spaced = text.endswith(" ")
        whole = Reading()
        for token in text.split():
            reading = super().read(token)
            whole.units += _joined(reading.units, spaced)
            whole.notes += reading.notes
            classes = [phone_class(unit.sound) for unit in reading.units if unit.sound]
            if spaced and "vowel" in classes and set(classes) != {"vowel"} and len(classes) > 2:
                whole.note("reported", "looks like a word, scored as one phone", token)
        return whole


def _joined(units: list[Unit], spaced: bool) -> list[Unit]:
    joined: list[Unit] = []
    last_phone: int | None = None
    tied = False
    for unit in units:
        if unit.kind is Kind.TIE:
            tied = True
        elif unit.kind is not Kind.PHONE or not unit.sound:
            joined.append(unit)
        elif last_phone is not None and (tied or spaced):
            first = joined[last_phone]
            label = first.label + unit.label
            joined[last_phone] = Unit(Kind.PHONE, label, label, tone=first.tone + unit.tone)
            tied = False
        else:
            last_phone, tied = len(joined), False
            joined.append(unit)
    return joined
