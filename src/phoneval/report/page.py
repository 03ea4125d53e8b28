"""`write_report`: one page from whatever results a folder holds."""

import os
from pathlib import Path

from jinja2 import Environment, PackageLoader

from phoneval.errors import InputError
from phoneval.formats.atomic import write_text
from phoneval.formats.results import read_results


def write_report(out: str | os.PathLike[str] = "runs", *, audio: bool = False) -> Path:
    """Write `out/report.html`, and return its path."""
    results = read_results(Path(out))
    if not results:
        raise InputError(f"{out} holds no results. Make some with: phoneval run SYSTEM DATA")
    templates = Environment(loader=PackageLoader("phoneval.report", "assets"), autoescape=True)
    path = Path(out, "report.html")
    write_text(path, templates.get_template("page.html").render(results=results))
    return path
