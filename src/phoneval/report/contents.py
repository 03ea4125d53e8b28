"""A folder's results, sorted into what the page shows, with their verdicts and what is missing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

from phoneval.analyses.registry import ANALYSES
from phoneval.analyses.view import sections
from phoneval.benchmark.summary import BenchmarkSummary
from phoneval.errors import counted, first_few
from phoneval.formats.result_names import SystemNames
from phoneval.formats.scoring.saving import SCORE_KINDS
from phoneval.report.boards import gather_boards
from phoneval.report.names import anchor_for
from phoneval.report.probe_cards import gather_probes
from phoneval.report.wording import listed
from phoneval.results import JsonObject, Result
from phoneval.running.transcribe import TranscribeSummary
from phoneval.scoring.controls import score_verdicts
from phoneval.verdicts import Question, Section, Verdict

QUESTIONS: dict[Question, str] = {
    "accurate": "Is it accurate?",
    "listens": "Does it listen?",
    "useful": "Is it useful?",
    "robust": "Is it robust?",
}
_TESTED_BY = {
    "accurate": "phoneval run",
    "listens": "phoneval run",
    "useful": "phoneval probe",
    "robust": "phoneval analyze robustness",
}
_WORST_FIRST = ("no", "yes", "cannot tell")


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    evidence: str | None
    """The anchor of the card that shows it. None if nothing tested it."""
    subject: str = ""
    """What was tested, such as a corpus."""
    others: Sequence["Finding"] = ()
    """Further results on the same question and system."""

    @property
    def tally(self) -> str:
        answers = Counter(each.verdict.answer for each in self.others)
        return "Other results: " + listed([f"{n} {answer}" for answer, n in answers.items()])

    def to_dict(self) -> dict[str, object]:
        evidence = self.evidence and f"#{self.evidence}"
        others = [each.to_dict() for each in self.others]
        return {
            **asdict(self.verdict),
            "subject": self.subject,
            "evidence": evidence,
            "others": others,
        }


def gather_findings(found: Iterable[Finding]) -> dict[str, list[Finding]]:
    """By system. Where results disagree, a `no` is shown first, so that no fault is hidden."""
    by_system: dict[str, dict[Question, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for each in found:
        if each.verdict.question in QUESTIONS:
            by_system[each.verdict.system][each.verdict.question].append(each)
    return {
        system: [_answer(system, question, about[question]) for question in QUESTIONS]
        for system, about in by_system.items()
    }


def _answer(system: str, question: Question, found: Sequence[Finding]) -> Finding:
    if not found:
        text = f"This was not tested for {system}. To test it, use {_TESTED_BY[question]}."
        return Finding(Verdict(question, system, "cannot tell", text), None)
    first, *others = sorted(found, key=lambda each: _WORST_FIRST.index(each.verdict.answer))
    return replace(first, others=others)


_KINDS = (*SCORE_KINDS, "probe", "benchmark", "transcribe", *ANALYSES)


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
        self.drafts = [
            each.typed(TranscribeSummary) for each in results if each.kind == "transcribe"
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
                effect = (
                    "has no draft" if each.kind == "transcribe" else "counts as an empty answer"
                )
                yield (
                    f"{each.title}: the system failed on {counted(len(failed), 'clip')} "
                    f"({first_few(failed, 3)}), and each {effect}. {again}"
                )
        for benchmark in self.benchmarks:
            if skipped := dict.fromkeys(each.name for each in benchmark.summary.skipped):
                yield f"The benchmark {benchmark.title} skipped {first_few(skipped)}."


def section_anchor(section: Section) -> str:
    return anchor_for(section.kind, section.paths[0].name)
