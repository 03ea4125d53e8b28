"""The conventions in which each token is one phone: `arpabet`, the TIMIT sets and `tokens`."""

import re

from phoneval.phones import labels, tags
from phoneval.phones.labels import Label, table_of
from phoneval.phones.units import WORD_END, Kind, Reader, Reading, Unit

_TO_48 = table_of(
    "q= ax-h=ax axr=er em=m eng=ng nx=n hv=hh ux=uw h#=sil pau=sil "
    "pcl=cl tcl=cl kcl=cl bcl=vcl dcl=vcl gcl=vcl"
)
_48_TO_39 = table_of("ao=aa ax=ah ix=ih el=l en=n zh=sh cl=sil vcl=sil epi=sil")
_FOLDINGS = {
    "timit61": {},
    "timit48": _TO_48,
    "timit39": _48_TO_39 | {old: _48_TO_39.get(new, new) for old, new in _TO_48.items()},
    "arpabet": table_of(
        "ax=ah0 ax-h=ah0 axr=er0 ix=ih0 ux=uw hv=hh nx=n el=ah0+l em=ah0+m en=ah0+n eng=ih0+ng"
    )
    | {closure: closure[0] for closure in labels.CLOSURES},
}


class LabelReader(Reader):
    """Reads ARPAbet and TIMIT labels alike, and folds them into the convention's set."""

    def read(self, text: str) -> Reading:
        reading = Reading()
        for token in text.split():
            if token in tags.WORD_SEPARATORS:
                reading.units.append(WORD_END)
                reading.note("set aside", "boundary or bracket", token)
            elif tags.TAG.fullmatch(token) and (rule := tags.set_aside_rule(token)):
                reading.note("set aside", rule, token)
            else:
                self._read_label(token, reading)
        return reading

    def _read_label(self, token: str, reading: Reading) -> None:
        label = Label.parse(token)
        if label.stress and self.convention.stress == "ignore":
            reading.note("set aside", "stress", label.stress)
        if label.position:
            reading.note("set aside", "word position", token[-2:])
        name = label.name if self.convention.name == "arpabet" else label.timit_name
        folded = _FOLDINGS[self.convention.name].get(name, name)
        if folded != name:
            reading.note("repaired", f"folded into {self.convention.name}", name)
        for part in map(Label.parse, folded.split()):
            self._add(part._replace(stress=part.stress or label.stress), token, reading)
        if label.ends_word:
            reading.units.append(WORD_END)

    def _add(self, label: Label, token: str, reading: Reading) -> None:
        is_arpabet = self.convention.name == "arpabet"
        shown = label.name.upper() if is_arpabet else label.name
        if label.is_silence:
            keeps_name = not is_arpabet and label.name in labels.TIMIT_SILENCES
            self.add_silence(
                reading, shown if keeps_name else "SIL" if is_arpabet else "sil", token
            )
            return
        if label.name == labels.UNJUDGED:
            reading.note("reported", "phone that could not be judged, equal to no other", token)
        elif label.name not in (labels.ARPABET if is_arpabet else _TIMIT_NAMES):
            reading.note("reported", "outside the phone set, scored as a phone of its own", token)
        sound = labels.TIMIT.get(label.name, "")
        reading.units.append(Unit(Kind.PHONE, shown, sound, label.stress))

    def scored_label(self, unit: Unit) -> str:
        return unit.label + (unit.stress if self.convention.stress == "score" else "")


_TIMIT_NAMES = labels.TIMIT.keys() | labels.FOLDED_CLOSURES
_STRESSED_TOKEN = re.compile(r"([A-Za-z]{2})([012])(_[BIES])?")


class TokenReader(Reader):
    """Tokens as written. ARPAbet's stress digits and words for silence can still be set aside."""

    def read(self, text: str) -> Reading:
        reading = Reading()
        for token in text.split():
            stressed = _STRESSED_TOKEN.fullmatch(token)
            if Label.parse(token).is_silence:
                self.add_silence(reading, token, token)
            elif stressed and stressed[1].lower() in labels.VOWELS:
                vowel, digit, position = stressed.groups("")
                reading.units.append(Unit(Kind.PHONE, vowel + position, stress=digit))
                if self.convention.stress == "ignore":
                    reading.note("set aside", "stress", digit)
            else:
                reading.units.append(Unit(Kind.PHONE, token))
        return reading

    def scored_label(self, unit: Unit) -> str:
        if self.convention.stress == "ignore":
            return unit.label
        return unit.label[:2] + unit.stress + unit.label[2:]
