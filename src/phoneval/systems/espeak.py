"""From words to IPA with espeak-ng. It runs as a program, which keeps its GPL code apart."""

import re
import shutil
import subprocess
import unicodedata
from functools import cache
from typing import Literal

from phoneval.errors import NotReadyError, PhonevalError, unknown_name
from phoneval.systems.languages import short_code

Style = Literal["broad", "espeak"]

# The plain Mandarin voice reads its own pinyin as English.
_USUAL_VOICES = {"en": "en-us", "fr": "fr-fr", "no": "nb", "zh": "cmn-latn-pinyin"}
_TONAL = ("cmn", "hak", "my", "shn", "th", "vi", "yue")
_NOTES = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|[\[\]]")
_LANGUAGE_SWITCHES = re.compile(r"\([^()]*\)")
_TIES_OUTSIDE_AFFRICATES = re.compile("(?<![ptdʈɖ])\u0361|\u0361(?![fszʃʒɕʑʂʐ])")
# espeak-ng writes allophones and vowel length; an American dictionary does not.
_BROAD_ENGLISH = {
    "ɜːɹ": "ɝ",
    "ɜː": "ɝ",
    "ɚɹ": "ɚ",
    "oː": "ɔ",
    "ː": "",
    "ɐ": "ə",
    "ɾ": "t",
    "ʔ": "t",
    "n\u0329": "ən",
    "r": "ɹ",
}


def check_installed() -> None:
    if shutil.which("espeak-ng") is None:
        raise NotReadyError(
            "espeak-ng is not installed. Run: sudo apt-get install espeak-ng "
            "(on macOS: brew install espeak-ng)"
        )


@cache
def version() -> str:
    return _run("--version").partition(":")[2].split()[0]


@cache
def voices() -> tuple[str, ...]:
    return tuple(line.split()[1].lower() for line in _run("--voices").splitlines()[1:])


def find_voice(language: str) -> str | None:
    """The voice for an ISO 639 code, a tag such as `en-GB`, or a voice's own name."""
    code = short_code(language)
    for candidate in (code, short_code(code.partition("-")[0])):
        if (voice := _USUAL_VOICES.get(candidate, candidate)) in voices():
            return voice
    return None


def named_voice(name: str) -> str:
    """The voice that a setting asks for. A mistyped dialect must not become the usual one."""
    voice = find_voice(name)
    if voice is None or ("-" in name and voice != name.lower()):
        raise unknown_name("espeak-ng voice", name, voices())
    return voice


def pronounce(text: str, voice: str, style: Style) -> str:
    ipa = _run("-q", "--ipa", "--tie", "-b", "1", "-v", voice, "--stdin", text=_spoken(text, voice))
    ipa = _TIES_OUTSIDE_AFFRICATES.sub("", _LANGUAGE_SWITCHES.sub(" ", ipa)).replace("ᵻ", "ɪ")
    if voice.partition("-")[0] in _TONAL:
        # Its tones are its own numbers, of which 3 comes out as a vowel.
        ipa = re.sub(r"[0-9ɜ.]", "", ipa)
    if style == "broad" and voice == "en-us":
        for narrow, broad in _BROAD_ENGLISH.items():
            ipa = ipa.replace(narrow, broad)
    return " ".join(ipa.split())


def _spoken(text: str, voice: str) -> str:
    """Leave only words. To espeak-ng, `[[…]]` and control characters are commands."""
    text = _NOTES.sub(" ", unicodedata.normalize("NFC", text))
    text = "".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)
    if not text.isupper():
        return text
    # Capitals would be read as initials: "IT", "US".
    if voice in ("tr", "az"):
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()


def _run(*arguments: str, text: str = "") -> str:
    check_installed()
    done = subprocess.run(
        ["espeak-ng", *arguments],
        input=text,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise PhonevalError(f"espeak-ng failed: {done.stderr.strip() or done.returncode}")
    return done.stdout
