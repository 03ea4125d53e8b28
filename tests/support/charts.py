"""Reading values back from an SVG, as a reader would: against the labels of its axes."""

import re
from xml.etree import ElementTree

import numpy as np


class Svg:
    def __init__(self, text):
        self.root = ElementTree.fromstring(text)

    def find(self, tag, **attributes):
        wanted = {name.replace("_", "-"): value for name, value in attributes.items()}
        found = self.root.findall(f"{{*}}{tag}")
        return [each for each in found if wanted.items() <= each.attrib.items()]

    def points(self, tag, **attributes):
        return [
            np.array([pair.split(",") for pair in each.get("points").split()], float)
            for each in self.find(tag, **attributes)
        ]

    @property
    def texts(self):
        return [each.text for each in self.find("text")]

    def x(self, positions):
        return self._along(positions, "middle", "x", 0)

    def y(self, positions):
        return self._along(positions, "end", "y", 0.35 * 11)

    def _along(self, positions, anchor, coordinate, baseline):
        ticks = [
            (float(each.get(coordinate)) - baseline, float(each.text.replace("−", "-")))
            for each in self.find("text", text_anchor=anchor, fill="#5a6472")
            if re.fullmatch(r"−?[\d.]+", each.text)
        ]
        return np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), positions).tolist()
