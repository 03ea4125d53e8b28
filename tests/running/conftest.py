import pytest
from support.toy_systems import Log, Toy, write_corpus

from phoneval.corpora import load_corpus


@pytest.fixture
def manifest(tmp_path):
    return write_corpus(tmp_path / "corpus", 12)


@pytest.fixture
def utterances(manifest):
    return load_corpus(manifest).utterances


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "log")


@pytest.fixture
def toy(log):
    return Toy(str(log.folder))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
