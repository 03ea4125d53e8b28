"""True and predicted places, drawn over Natural Earth's coastlines."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from phoneval.probes.metrics import Array
from phoneval.report.scales import round_step

WIDTH, HEIGHT = 720, 400
MOST_GUESSES = 400
_NARROWEST_DEGREES = 8.0
_MARGIN = 1.2

Point = tuple[float, float]


@dataclass(frozen=True)
class PlaceMap:
    land: str
    """An SVG path."""
    meridians: Mapping[str, float]
    parallels: Mapping[str, float]
    places: Mapping[Point, int]
    """Each true place, and its number of clips."""
    guesses: Sequence[Point]
    """A sample, where `answered` is more."""
    misses: Sequence[tuple[Point, Point]]
    """Lines from true places to their guesses."""
    answered: int


class _View:
    """An equirectangular projection that is true to scale at its middle and holds all places."""

    def __init__(self, places: Array) -> None:
        latitudes, longitudes = places[:, 0], np.unique(places[:, 1] % 360)
        # The widest stretch with no place falls outside the map, be it the Pacific or not.
        gaps = np.diff(longitudes, append=longitudes[0] + 360)
        across = 360 - gaps.max()
        self.longitude = (longitudes[gaps.argmax()] - across / 2 + 180) % 360 - 180
        self.latitude = (latitudes.min() + latitudes.max()) / 2
        squeeze = max(math.cos(math.radians(self.latitude)), 0.3)
        wide = min(360, _MARGIN * max(across, _NARROWEST_DEGREES))
        high = _MARGIN * max(np.ptp(latitudes), _NARROWEST_DEGREES)
        self.down = min(WIDTH / (wide * squeeze), HEIGHT / high)
        self.along = self.down * squeeze

    def x(self, longitude: Any) -> Any:
        return np.round(WIDTH / 2 + (longitude - self.longitude) * self.along, 1)

    def y(self, latitude: Any) -> Any:
        return np.round(HEIGHT / 2 - (latitude - self.latitude) * self.down, 1)

    def point(self, place: Sequence[float]) -> Point:
        nearest = (place[1] - self.longitude + 180) % 360 - 180 + self.longitude
        return float(self.x(nearest)), float(self.y(place[0]))

    def join(self, one: Sequence[float], other: Sequence[float]) -> list[tuple[Point, Point]]:
        """A line, or two halves where the shorter way leads off the map's edge."""
        west, east = sorted([self.point(one), self.point(other)])
        turn = round(360 * self.along)
        if east[0] - west[0] <= turn / 2:
            return [(west, east)]
        return [(west, (east[0] - turn, east[1])), ((west[0] + turn, west[1]), east)]


def place_map(rows: Sequence[Mapping[str, Any]]) -> PlaceMap:
    """From a probe's rows. The guesses are those of its first seed."""
    answered = [(row["truth"], row["predictions"][0]) for row in rows if row["predictions"][0]]
    chosen = [answered[n] for n in np.random.RandomState(0).permutation(len(answered))]
    chosen = chosen[:MOST_GUESSES]
    view = _View(np.array([row["truth"] for row in rows] + [guess for _, guess in chosen]))
    return PlaceMap(
        land="".join(_coasts(view)),
        meridians={
            _degrees((each + 180) % 360 - 180, "EW"): float(view.x(each))
            for each in _lines(view.longitude, WIDTH / view.along)
        },
        parallels={
            _degrees(each, "NS"): float(view.y(each))
            for each in _lines(view.latitude, HEIGHT / view.down)
            if abs(each) < 90
        },
        places=Counter(view.point(row["truth"]) for row in rows),
        guesses=[view.point(guess) for _, guess in chosen],
        misses=[line for truth, guess in chosen for line in view.join(truth, guess)],
        answered=len(answered),
    )


def _lines(middle: float, span: float) -> list[float]:
    step = round_step(span)
    reach = 0.45 * span  # A line at the very edge has no room for its label.
    first, last = math.ceil((middle - reach) / step), math.floor((middle + reach) / step)
    return [number * step for number in range(first, last + 1)]


def _degrees(value: float, sides: str) -> str:
    return f"{abs(value):g}°{sides[value < 0] if value % 180 else ''}"


def _coasts(view: _View) -> Iterator[str]:
    for ring in _land():
        for turn in (-360, 0, 360):
            # What lies outside is pressed onto a frame just beyond the edge, and so costs little.
            x = np.clip(view.x(ring[:, 0] + turn), -WIDTH / 8, WIDTH * 9 / 8)
            y = np.clip(view.y(ring[:, 1]), -HEIGHT / 8, HEIGHT * 9 / 8)
            points = np.column_stack([x, y]).round().astype(int)
            points = points[(points != np.roll(points, 1, axis=0)).any(axis=1)]
            if len(points) > 2 and np.ptp(points, axis=0).all():
                moves = " ".join(map(str, np.diff(points, axis=0).ravel()))
                yield f"M{points[0, 0]} {points[0, 1]}l{moves}z"


@cache
def _land() -> list[Array]:
    rings = json.loads(files("phoneval.report").joinpath("assets/land.json").read_bytes())
    return [np.array(ring) for ring in rings]
