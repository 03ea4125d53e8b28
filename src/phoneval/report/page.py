"""`write_report`: one page from whatever results a folder holds."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from jinja2 import UndefinedError

from phoneval.errors import InputError, warn
from phoneval.formats.results import SavedResult, read_results
from phoneval.formats.scoring.saving import SCORE_KINDS
from phoneval.formats.writing import SEAL, check_outputs, write_text
from phoneval.report.boards import gather_boards
from phoneval.report.clips import Clips, embed_clips, no_clips
from phoneval.report.downstream import gather_probes
from phoneval.report.gaps import gaps
from phoneval.report.masking import join_masking
from phoneval.report.methods import write_methods
from phoneval.report.names import number_namesakes
from phoneval.report.ranks import rank_charts
from phoneval.report.rendering import render_page
from phoneval.report.utterances import Listing, list_utterances

AUDIO_MEGABYTES = 10.0
_ANALYSES = ("masking", "overcorrection", "inventory", "attribution", "bias")
_KINDS = (*SCORE_KINDS, "probe", "benchmark", *_ANALYSES)
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, UndefinedError)


def write_report(
    out: str | os.PathLike[str] = "runs",
    *,
    audio: bool = False,
    audio_megabytes: float = AUDIO_MEGABYTES,
    allow_commands: bool = False,
    to: str | os.PathLike[str] | None = None,
) -> Path:
    """Write `out/report.html` from the results saved in `out`, and return its path.

    With `audio`, the page carries recordings, up to `audio_megabytes` of them. `allow_commands`
    lets a Kaldi folder's wav.scp run shell commands to make them. `to` names another file.
    """
    if not 0 < audio_megabytes < math.inf:
        raise InputError(f"the audio budget must be above 0 megabytes, not {audio_megabytes}")
    results = read_results(Path(out))
    if not results:
        raise InputError(_no_results(Path(out)))

    path = Path(out, "report.html") if to is None else Path(to)
    check_outputs([path], [each.path for each in results], named=to is not None)

    def clips_for(listings: Sequence[Listing]) -> Clips:
        if not audio:
            return no_clips(listings)
        clips = embed_clips(listings, round(audio_megabytes * 1e6), allow_commands)
        for problem in clips.problems:
            warn(problem)
        return clips

    try:
        page = _page(results, clips_for)
    except InputError:
        raise
    except _WRONG_SHAPE:
        _refuse_damaged(results)
        raise
    write_text(path, page, named=to is not None)
    return path


def _page(results: Sequence[SavedResult], clips_for: Callable[[Sequence[Listing]], Clips]) -> str:
    results = list(number_namesakes(results))
    by_kind = {kind: [each for each in results if each.kind == kind] for kind in _KINDS}
    boards = gather_boards([each for kind in SCORE_KINDS for each in by_kind[kind]])
    tasks = gather_probes(by_kind["probe"])
    benchmarks = [each.summary for each in by_kind["benchmark"]]
    analyses = {kind: [each.summary for each in by_kind[kind]] for kind in _ANALYSES}
    analyses["masking"] = join_masking(analyses["masking"])
    listings = list_utterances(boards)
    clips = clips_for(listings)
    page = render_page(
        seal=SEAL,
        boards=boards,
        tasks=tasks,
        benchmarks=benchmarks,
        rank_charts=rank_charts(boards, tasks, benchmarks),
        listings=listings,
        clips=clips,
        analyses={kind: summaries for kind, summaries in analyses.items() if summaries},
        methods=write_methods(results, boards, tasks),
        gaps=[*gaps(results, boards, _KINDS), *clips.problems],
    )
    return page.encode(errors="backslashreplace").decode()  # A file's name may not be Unicode.


def _refuse_damaged(results: Sequence[SavedResult]) -> None:
    """Name the first result that cannot be shown even alone."""
    for saved in results:
        try:
            _page([saved], no_clips)
        except _WRONG_SHAPE as error:
            raise InputError(
                f"{saved.path} is not as phoneval writes it ({type(error).__name__}: {error}). "
                "Delete the file and rerun the command that made it."
            ) from error


def _no_results(out: Path) -> str:
    if out.is_file() or (out.name == "results" and any(out.glob("*.json"))):
        return f"{out} is not an output folder. Give the folder that was passed as --out."
    state = "holds no results" if out.is_dir() else "does not exist"
    return (
        f"{out} {state}. Make some with `phoneval run SYSTEM DATA --out {out}` or "
        f"`phoneval score REF HYP --out {out}`, or try `phoneval demo`. A run that was stopped "
        "or split into shards saves its result once it is complete."
    )
