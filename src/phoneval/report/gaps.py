"""What a page lacks because a run was partial, said in sentences."""

from collections.abc import Iterator, Sequence

from phoneval.errors import counted, some
from phoneval.formats.results import SavedResult
from phoneval.report.boards import Board


def gaps(
    results: Sequence[SavedResult], boards: Sequence[Board], known_kinds: Sequence[str]
) -> Iterator[str]:
    for board in boards:
        for entry in board.entries:
            if entry.tally is None:
                yield (
                    f"The utterances of {entry.name} on {board.title} are missing or damaged, so "
                    "its score is neither ranked nor browsable. Run its command again."
                )
    for saved in results:
        title = saved.summary["title"]
        if saved.kind not in known_kinds:
            yield f"{title} is left out: this phoneval does not know results of {saved.kind}."
        elif saved.kind == "probe" and next(saved.rows(), None) is None:
            yield f"The clips of {title} are missing, so it stands alone. Run its command again."
        elif failed := saved.summary.get("failed"):
            yield (
                f"{title}: the system failed on {counted(len(failed), 'clip')} "
                f"({some(failed, 3)}), which the score counts against it. Run its command "
                "again to retry."
            )
        elif saved.kind == "benchmark" and (skipped := saved.summary["skipped"]):
            names = (" on ".join(filter(None, (each["system"], each["task"]))) for each in skipped)
            yield f"The benchmark {title} skipped {some(dict.fromkeys(names))}."
