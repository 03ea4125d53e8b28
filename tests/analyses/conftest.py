import csv

import pytest

from phoneval.analyses import result


@pytest.fixture(autouse=True)
def no_figures_unless_asked(request, monkeypatch):
    if "drawing" not in request.fixturenames:
        monkeypatch.setattr(result, "_save_charts", lambda *_: [])


@pytest.fixture
def drawing():
    """Ask for this to have figures drawn, which takes most of an analysis's time."""


@pytest.fixture
def table():
    """The rows of the CSV file of an analysis whose name ends so."""

    def read(analysis, ending=""):
        first = analysis.files[0]
        with first.with_name(f"{first.stem}{ending}.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    return read
