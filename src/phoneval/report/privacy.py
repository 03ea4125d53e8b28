"""The page is sent to other people, so it names no folder of the machine that made it."""

import re

_WORD = r"""[^\s/\\:"]+"""
_FOLDERS = re.compile(
    rf"""(?<![\w/\\.~*-])  (?: file:// | ~\w* | [A-Za-z]: | \\ )?  [/\\]
         (?: {_WORD} (?:\ {_WORD}){{0,4}} [/\\]{{1,2}} )+  (?=\w|[.~$@#+\[(_-]\S)""",
    re.VERBOSE,
)


def without_folders(text: str) -> str:
    """Cut each absolute path down to its last part. Web addresses and model ids stay whole."""
    return _FOLDERS.sub("", text)
