"""Results in a notebook: HTML and data frames."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from phoneval.records import Provenance
from phoneval.scoring.alignment import Pair
from phoneval.scoring.counts import Counts
from phoneval.tables.cells import GAP

_SHOWN_PHONES = 200


def edit_letter(pair: Pair) -> str:
    """`S`, `D` or `I`, and nothing for a match."""
    reference, hypothesis = pair
    if reference == hypothesis:
        return ""
    return "I" if reference is None else "D" if hypothesis is None else "S"


def data_frame(rows: Iterable[Mapping[str, Any]]) -> Any:
    import pandas  # It is slow to import, and scoring does not need it.

    return pandas.DataFrame(list(rows))


def score_html(
    totals: Counts, signature: str, provenance: Provenance, alignments: Mapping[str, list[Pair]]
) -> str:
    figures = {
        "PER": "–" if totals.per is None else f"{totals.per:.2f}",
        "PFER": "–" if totals.pfer is None else f"{totals.pfer:.2f}",
        "Utterances": f"{totals.utterances:,}",
        "Reference phones": f"{totals.reference_phones:,}",
        "Substitutions": f"{totals.substitutions:,}",
        "Deletions": f"{totals.deletions:,}",
        "Insertions": f"{totals.insertions:,}",
    }
    parts = [
        f"<table>{_row('th', list(figures))}{_row('td', list(figures.values()))}</table>",
        f"<p>Reference: {escape(str(provenance))}. <code>{escape(signature)}</code></p>",
    ]
    if totals.utterances > len(alignments):
        parts.append("<p>The utterances with the most errors:</p>")
    for id_, whole in alignments.items():
        pairs = whole[:_SHOWN_PHONES]
        more = ["…"] * (len(whole) > len(pairs))
        rows = (
            ["reference", *(pair[0] or GAP for pair in pairs), *more],
            ["hypothesis", *(pair[1] or GAP for pair in pairs), *more],
            ["", *map(edit_letter, pairs)],
        )
        body = "".join(_row("td", row) for row in rows)
        parts.append(f"<table><caption>{escape(str(id_))}</caption>{body}</table>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
