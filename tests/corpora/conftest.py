import pytest


@pytest.fixture(autouse=True)
def data_home(tmp_path, monkeypatch):
    """Where `data fetch` keeps corpora, so that no test sees the user's own."""
    monkeypatch.setenv("PHONEVAL_DATA", str(tmp_path / "home"))
    return tmp_path / "home"
