"""Reading transcript files as `score` does, without scoring them."""

from phoneval.formats.readers import InputFile
from phoneval.formats.transcripts import read_files


def read_side_by_side(paths, format=None, tiers=None, columns=None, utterance_tier=None, **options):
    unset, roles = [None] * len(paths), ["ref", *["hyp"] * (len(paths) - 1)]
    sides = zip(paths, roles, tiers or unset, columns or unset, strict=True)
    return read_files([InputFile(*side, **options) for side in sides], format, utterance_tier)
