"""The page is sent to other people, so it names no folder of this machine."""

import re

_WORD = r"""[^\s/\\:"<>]+"""
_FOLDERS = re.compile(
    rf"""(?<![^\s'"`‘“(\[{{:=,;])                                 # where a path may start
         (?: (?:file://|~\w*|[A-Za-z]:)? / | (?:[A-Za-z]:|\\) \\+ )  # its root
         (?: {_WORD} (?:\ {_WORD}){{0,4}} (?:/|\\+) )+             # folders, which may hold spaces
         (?= \w | [.~$@#+\[(_-]\S )""",
    re.VERBOSE,
)


def without_folders(text: str) -> str:
    """Cut each absolute path down to its last part. Web addresses and model ids stay whole."""
    return _FOLDERS.sub("", text)
