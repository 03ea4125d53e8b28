"""The page is sent to other people, so it names no folder of this machine."""

import os
import re

_NAME = r"""[^\s/\\:"<>]+"""
_CANDIDATE = re.compile(
    rf"""(?<![^\s'"`‘“(\[{{:=,;])                                          # where a path may start
         (?P<root> (?:file://|~\w*|[A-Za-z]:)? / | (?:[A-Za-z]:|\\) \\+ )
         (?P<folders> (?: {_NAME} (?:\ {_NAME}){{0,4}} (?:/|\\+) )+ )     # they may hold spaces
         (?= (?P<last> (?:\w | [.~$@#+\[(_-]\S) [^\s/\\]* ) )""",
    re.VERBOSE,
)


def without_folders(text: str) -> str:
    """Cut each absolute path down to its last part. Web addresses and model ids stay whole."""
    return _CANDIDATE.sub(lambda found: "" if _is_path(found) else found[0], text)


def _is_path(found: re.Match[str]) -> bool:
    """Linguists write phonemes between slashes, as in `/r/-gliding`, so those prove nothing."""
    if found["root"] != "/":
        return True
    folders = found["folders"].split("/")[:-1]
    has_suffix = re.search(r"\w\.[A-Za-z]\w*\b", found["last"]) is not None
    # A second phoneme would follow a space or a sign, as in `/str/ or /sk/` and `/str/-/sk/`.
    depth = len(folders) + found.string.startswith("/", found.end("last"))
    is_nested = depth > 1 and all(re.match(r"[\w.]", each) for each in folders)
    has_word = any(len(each) > 3 and each.isascii() for each in folders)
    is_here = bool(folders) and len(folders[0]) > 2 and os.access(f"/{folders[0]}", os.F_OK)
    return has_suffix or (is_nested and has_word) or is_here
