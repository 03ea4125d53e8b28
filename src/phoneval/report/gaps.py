"""What a page lacks because a run was partial, said in sentences."""

from collections.abc import Iterator, Mapping, Sequence

from phoneval.benchmark.layout import skipped_name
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
    probes = {each.path.name: each for each in results if each.kind == "probe"}
    for saved in results:
        title = saved.summary["title"]
        if saved.kind not in known_kinds:
            yield f"{title} is left out: this phoneval does not know results of {saved.kind}."
        elif saved.kind == "probe" and next(saved.rows(), None) is None:
            yield f"The clips of {title} are missing, so it stands alone. Run its command again."
        elif _is_outdated(saved, probes):
            yield (
                f"The {saved.kind} analysis of {title} is of a probe that has since been run again "
                "with other answers. Run its command again."
            )
        elif failed := saved.summary.get("failed"):
            yield (
                f"{title}: the system failed on {counted(len(failed), 'clip')} "
                f"({some(failed, 3)}), and each counts as an empty answer. Run its command "
                "again to retry."
            )
        elif saved.kind == "benchmark" and (skipped := saved.summary["skipped"]):
            names = map(skipped_name, skipped)
            yield f"The benchmark {title} skipped {some(dict.fromkeys(names))}."


def _is_outdated(analysis: SavedResult, probes: Mapping[str, SavedResult]) -> bool:
    """A rerun replaces a probe's result, and leaves the analyses of the old one."""
    summary = analysis.summary
    if analysis.kind == "bias":
        runs = (run for run in summary["runs"] if run["file"] in probes)
        return any(run["mean"] != probes[run["file"]].summary["mean"] for run in runs)
    if analysis.kind != "attribution" or summary["probe_file"] not in probes:
        return False
    now = {
        row["id"]: [row["transcript"], row["truth"], row["predictions"][0]]
        for row in probes[summary["probe_file"]].rows()
    }
    return bool(now) and any(
        now.get(clip["id"]) != ["".join(clip["phones"]), clip["truth"], clip["prediction"]]
        for clip in analysis.rows()
    )
