"""A folder's results, sorted into what the page shows, with their verdicts and what is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from phoneval.analyses.registry import ANALYSES
from phoneval.analyses.view import sections
from phoneval.benchmark.summary import BenchmarkSummary
from phoneval.errors import counted, some
from phoneval.formats.scoring.saving import SCORE_KINDS
from phoneval.report.boards import gather_boards
from phoneval.report.findings import Finding
from phoneval.report.names import SystemNames, anchor_for
from phoneval.report.probe_cards import gather_probes
from phoneval.results import JsonObject, Result
from phoneval.scoring.controls import score_verdicts
from phoneval.verdicts import Section

_KINDS = (*SCORE_KINDS, "probe", "benchmark", *ANALYSES)


@dataclass(frozen=True)
class _Failures:
    failed: dict[str, str] = field(default_factory=dict)


class Contents:
    def __init__(self, results: Sequence[Result[JsonObject]]) -> None:
        self._unknown = [each for each in results if each.kind not in _KINDS]
        self.results = [each for each in results if each.kind in _KINDS]
        self.names = SystemNames(self.results)
        self.boards = gather_boards(self.results, self.names)
        self.tasks = gather_probes(self.results, self.names)
        self.benchmarks = [
            each.typed(BenchmarkSummary) for each in results if each.kind == "benchmark"
        ]
        self.sections = list(sections(self.results))

    def findings(self) -> Iterator[Finding]:
        """The largest test comes first, so its verdict leads where others agree with it."""
        for board in sorted(self.boards, key=lambda each: -each.summary["reference_phones"]):
            for entry in board.entries:
                verdicts = score_verdicts(entry.name, entry.summary)
                yield from (Finding(each, board.anchor, board.title) for each in verdicts)
        for task in self.tasks:
            yield from (Finding(each.verdict, task.anchor, task.title) for each in task.probes)
        for section in self.sections:
            for verdict in section.verdicts:
                system = self.names.of(section.paths[0], verdict.system)
                subject = f"{section.kind}, {section.corpus}".removesuffix(", ")
                yield Finding(replace(verdict, system=system), section_anchor(section), subject)

    def gaps(self) -> Iterator[str]:
        """What the page lacks because a run was partial."""
        again = "Run its command again."
        for board in self.boards:
            for entry in (each for each in board.entries if each.tally is None):
                yield (
                    f"The utterances of {entry.name} on {entry.summary['corpus']} are missing or "
                    f"damaged, so its score is not ranked, and they are not listed. {again}"
                )
        for probe in (each for task in self.tasks for each in task.probes if not each.clips):
            yield f"The clips of {probe.saved.title} are missing, so it stands alone. {again}"
        for each in self._unknown:
            yield f"{each.title} is left out: this phoneval does not know results of {each.kind}."
        yield from (warning for each in self.sections for warning in each.warnings)
        for each in self.results:
            if failed := each.typed(_Failures).summary.failed:
                yield (
                    f"{each.title}: the system failed on {counted(len(failed), 'clip')} "
                    f"({some(failed, 3)}), and each counts as an empty answer. {again}"
                )
        for benchmark in self.benchmarks:
            if skipped := dict.fromkeys(each.name for each in benchmark.summary.skipped):
                yield f"The benchmark {benchmark.title} skipped {some(skipped)}."


def section_anchor(section: Section) -> str:
    return anchor_for(section.kind, section.paths[0].name)
