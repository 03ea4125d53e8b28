"""A command's output, reduced to what must stay the same on any machine and in any release."""

import hashlib
import math
import re
from pathlib import Path

import phoneval

# Wording, clocks and what is installed may change.
FREE_KEYS = {"warnings", "version", "inference_seconds", "bytes", "ready", "remedy"}
PROSE = re.compile(r"[A-Za-z]{2,} [A-Za-z]+,? [A-Za-z]{2,}")
SAMPLE = 6
# These keys can cover the paths of the inputs. `tests/running/version1` pins that they stay.
LOCAL_KEY = re.compile(
    r"(?<=-)[0-9a-f]{10}(?=[-.])|^[0-9a-f]{10}$"  # A result's key, in a file's name or alone.
    r"|(?<=comparison-)[0-9a-f]{8}|(?<=probes/)[0-9a-f]{32}"
)


def pin(printed, folder, corpora):
    def reduce(value):
        if isinstance(value, dict):
            return {key: None if key in FREE_KEYS else reduce_key(key, value[key]) for key in value}
        if isinstance(value, list):
            return {"length": len(value)} | dict(zip("012345", map(reduce, value), strict=False))
        if isinstance(value, float):
            return round(value, 6)
        return reduce_text(value) if isinstance(value, str) else value

    def reduce_key(key, value):
        if key == "signature" and isinstance(value, str):
            fields = dict(field.split(":", 1) for field in value.split("|"))
            return {name: text for name, text in fields.items() if name != "phoneval"}
        return reduce(value)

    def reduce_text(text):
        for root in (folder, corpora.resolve(), Path(phoneval.__file__).parents[1]):
            text = text.replace(f"{root}/", "")
        if PROSE.search(text):
            return None
        if len(text) > 4 and not text.isascii():  # No transcript of a corpus is committed.
            return hashlib.sha256(text.encode()).hexdigest()[:8]
        return LOCAL_KEY.sub("KEY", text)

    out = folder / "out"
    saved = [path for path in out.rglob("[!.]*.*") if path.is_file()]
    names = (path.relative_to(out).as_posix() for path in saved)
    files = {LOCAL_KEY.sub("KEY", name) for name in names if not name.startswith("store/")}
    return {
        "json": reduce(printed),
        "files": dict.fromkeys(sorted(files), True),
        "store": {each.name: _digest_of_keys(each) for each in sorted(out.glob("store/*-*"))},
    }


def sampled(pinned):
    """For recording: of an object with a key for each phone or language, only the first few."""
    if not isinstance(pinned, dict):
        return pinned
    keys = list(pinned) if len(pinned) <= 60 else list(pinned)[:SAMPLE]
    return {key: sampled(pinned[key]) for key in keys}


def _digest_of_keys(folder):
    lines = "".join(path.read_text("utf-8") for path in folder.glob("*.jsonl"))
    keys = {*re.findall(r'"key": ?"(\w+)"', lines), *(path.stem for path in folder.glob("*/*.npy"))}
    return f"{len(keys)} keys, {hashlib.sha256(' '.join(sorted(keys)).encode()).hexdigest()[:12]}"


def differences(pinned, found, where=""):
    """What `found` lacks or has changed. It may hold more, and anything where the pin is null."""
    if isinstance(pinned, dict) and isinstance(found, dict):
        changes = [f"{where}/{key} is gone" for key in pinned if key not in found]
        for key in pinned.keys() & found.keys():
            changes += differences(pinned[key], found[key], f"{where}/{key}")
        return changes
    if isinstance(pinned, float) and isinstance(found, int | float):
        # Trained weights differ in their last digits between processors.
        is_same = math.isclose(pinned, found, rel_tol=1e-5, abs_tol=1e-4)
    else:
        is_same = pinned is None or pinned == found
    return [] if is_same else [f"{where} was {pinned!r}, and is {found!r}"]
