"""Signs that a recording was cut short. libsndfile reads what is left of one, with no error."""

import re
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import soundfile

_LOGGED_SHORTFALL = re.compile(
    r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_PLACEHOLDER_SIZE = 0x7F000000
"""A program that writes to a pipe declares at least this many bytes."""
_HEADER_SLIP_BYTES = 256
"""Some programs count their header in the size of the audio."""
# Recorders that stream leave the end unmarked too, but they stop after a whole page.
_LOGGED_HALF_PAGE = ("lacks an end-of-stream bit", "Junk after the last page")
_SPHERE_LENGTH = re.compile(rb"^sample_count -i (\d{1,20})", re.MULTILINE)
_SPHERE_UNKNOWN_LENGTH = 999_999_999


def holds_less_than_declared(sound: soundfile.SoundFile, source: Path | IO[bytes]) -> bool:
    if sound.format == "OGG":
        return all(sign in sound.extra_info for sign in _LOGGED_HALF_PAGE)
    if sound.format == "NIST":
        length = _SPHERE_LENGTH.search(_peek(source, 0, 1024))
        # Some corpora count the samples of all channels together.
        held = sound.frames * sound.channels
        declared = int(length[1]) if length else 0
        return sound.frames < declared < _SPHERE_UNKNOWN_LENGTH and declared != held
    return any(
        int(held) + _HEADER_SLIP_BYTES < int(declared) < _PLACEHOLDER_SIZE
        for declared, held in _LOGGED_SHORTFALL.findall(sound.extra_info)
    )


def length_is_exact(sound: soundfile.SoundFile, source: Path | IO[bytes]) -> bool:
    """An MP3 file's length is an estimate, unless its first frame counts the others."""
    if sound.format != "MP3":
        return True
    tag = _peek(source, 0, 10)
    tag_size = sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    first_frame = _peek(source, 10 + tag_size if tag.startswith(b"ID3") else 0, 42)
    return b"Xing" in first_frame or b"Info" in first_frame


def _peek(source: Path | IO[bytes], start: int, size: int) -> bytes:
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
        position = stream.tell()
        stream.seek(start)
        content = stream.read(size)
        stream.seek(position)  # libsndfile is reading the same stream.
        return content
