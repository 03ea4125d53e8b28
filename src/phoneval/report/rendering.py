"""The templates, with all that they may call, and the assets that go into the page."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from phoneval._version import VERSION
from phoneval.benchmark.cells import MARKS
from phoneval.benchmark.layout import remarks
from phoneval.errors import counted
from phoneval.phones.ipa_chart import ipa_chart
from phoneval.report import heat_map, wording
from phoneval.report.boards import convention_of, part_of_corpus
from phoneval.report.downstream import tied_for_first
from phoneval.report.privacy import without_folders
from phoneval.report.scales import scale_for
from phoneval.report.utterances import WORST_FIRST
from phoneval.scoring.audit import shown
from phoneval.systems.shown import shown_settings

_ASSETS = files("phoneval.report") / "assets"


def render_page(**content: Any) -> str:
    font = base64.b64encode((_ASSETS / "ipa.woff2").read_bytes()).decode()
    style = f"@font-face {{ font-family: IPA; src: url(data:font/woff2;base64,{font}); }}\n"
    style += _joined("styles")
    script = _joined("scripts")
    # The page can reach no address, and runs no script or style but these two.
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "font-src data:; media-src data:; img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = _templates().get_template("page.html")
    return page.render(style=Markup(style), script=Markup(script), policy=Markup(policy), **content)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("phoneval.report", "assets/templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printed,
        extensions=["jinja2.ext.do"],
    )
    templates.globals.update(
        VERSION=VERSION,
        MARKS=MARKS,
        WORST_FIRST=WORST_FIRST,
        convention_of=convention_of,
        heat=heat_map,
        ipa_chart=ipa_chart,
        part_of_corpus=part_of_corpus,
        remarks=remarks,
        scale_for=scale_for,
        shown_settings=shown_settings,
        tied_for_first=tied_for_first,
        words=wording,
    )
    templates.filters.update(
        compact=wording.compact,
        convention_words=wording.convention_words,
        counted=counted,
        listed=wording.listed,
        provenance_words=wording.provenance_words,
        short=wording.short,
        symbol=shown,
    )
    return templates


def _printed(value: Any) -> Any:
    """Every value passes through here, so no template can forget to drop a path."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return without_folders(value) if is_text else value


def _joined(folder: str) -> str:
    parts = sorted((_ASSETS / folder).iterdir(), key=lambda each: each.name)
    return "\n".join(each.read_text("utf-8") for each in parts if each.name[0] != ".")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
