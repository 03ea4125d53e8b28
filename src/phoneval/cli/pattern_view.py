"""Alignments, the error pattern and the worth of each option, in the terminal."""

import shutil
from collections.abc import Mapping, Sequence
from typing import Any

from phoneval.cli.output import cell_text, print_line, print_table
from phoneval.cli.score_view import Summary, confusion_text, phone_text
from phoneval.errors import counted, some
from phoneval.scoring.notebook import edit_letter

_SIDES = ("ref  ", "hyp  ", "     ")
_SHOWN_OF_WORST = 200


def print_alignment(row: Mapping[str, Any], limit: int | None = None) -> None:
    """Each pair gets a column as wide as it looks, whatever marks it stacks."""
    from rich.cells import cell_len

    errors, phones = counted(row["errors"], "error"), counted(row["reference_phones"], "phone")
    print_line(f"{row['id']}: {errors} in {phones}")
    room = shutil.get_terminal_size().columns
    lines, used = list(_SIDES), len(_SIDES[0])
    for pair in row["alignment"][:limit]:
        cells = [*(phone_text(phone) for phone in pair), edit_letter(pair)]
        width = max(map(cell_len, cells)) + 1
        if used + width > room:
            print_line("\n".join(line.rstrip() for line in lines))
            lines, used = list(_SIDES), len(_SIDES[0])
        lines = [
            line + cell + " " * (width - cell_len(cell))
            for line, cell in zip(lines, cells, strict=True)
        ]
        used += width
    print_line("\n".join(line.rstrip() for line in lines))
    print_line("…\n" if limit and len(row["alignment"]) > limit else "")


def print_pattern(summary: Summary) -> None:
    pattern = summary["pattern"]
    print_table(
        ["reference", "hypothesis", "count"],
        (
            [phone_text(each["reference"]), phone_text(each["hypothesis"]), each["count"]]
            for each in summary["confusions"]
        ),
        title="Top confusions",
        labels=2,
    )
    phones = {phone_text(phone): counts for phone, counts in pattern["phones"].items()}
    _print_accuracies("phone", phones, "correct", "deleted")
    _print_accuracies("feature", pattern["features"], "lost", "added")
    _print_accuracies("word position", pattern["word_positions"], "errors")
    _print_accuracies("vowel stress", pattern["vowels_by_stress"], "errors")
    print_line()
    for key, label in (
        ("stress_only", "Phones that differ in stress alone"),
        ("tone_only", "Phones that differ in tone alone"),
        ("insertions_in_pauses", "Insertions in pauses"),
    ):
        if pattern[key] is not None:
            print_line(f"{label}: {pattern[key]:,}")
    if free := pattern["free_substitutions"]:
        print_line(f"Substitutions that cost PFER nothing: {some(map(confusion_text, free), 20)}")
    if pattern["worst"]:
        print_line("\nThe utterances with the most errors\n")
    for row in pattern["worst"]:
        print_alignment(row, _SHOWN_OF_WORST)


def _print_accuracies(name: str, groups: Mapping[str, Summary] | None, *counts: str) -> None:
    keys = ["count", *counts, "accuracy"]
    if groups:
        rows = ([group, *map(found.get, keys)] for group, found in groups.items())
        print_table([name, *keys], rows, title=f"Accuracy by {name}")


def print_explanation(rows: Sequence[Summary]) -> None:
    def moved(row: Summary, metric: str) -> list[str]:
        change = row[f"{metric}_change"]
        is_baseline = row["change"] == row["baseline"]
        return [cell_text(row[metric]), "" if change is None or is_baseline else f"{change:+.2f}"]

    print_table(
        ["", "phones", "PER", "change", "PFER", "change"],
        (
            [
                row["change"] + (f" ×{row['occurrences']:,}" if "symbol" in row else ""),
                row["reference_phones"],
                *moved(row, "per"),
                *moved(row, "pfer"),
            ]
            for row in rows
        ),
        title="What the convention is worth",
    )
    if any("symbol" in row for row in rows):
        print_line("A kept symbol's change is from the score under prism.")
