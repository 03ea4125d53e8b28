"""The answers that open the page: one sentence for each question and system."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

from phoneval.report.wording import listed
from phoneval.verdicts import Question, Verdict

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
