import pytest
from support.tones import write_labelled


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("labelled"))


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """One store for many tests, since each new one starts a worker process."""
    return tmp_path_factory.mktemp("out")
