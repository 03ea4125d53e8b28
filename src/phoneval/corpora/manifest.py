"""A user's own manifest."""

from collections.abc import Iterator

from phoneval.corpora.request import Request
from phoneval.formats.manifest import ROLES, read_manifest
from phoneval.records import Utterance


def read(request: Request) -> Iterator[Utterance]:
    request.accept_roles(ROLES)
    return read_manifest(request.path, request.columns)
