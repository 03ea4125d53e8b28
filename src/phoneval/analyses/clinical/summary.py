"""What the clinical analysis counts, and the sentence, tables and chart that show it."""

from collections.abc import Iterator
from dataclasses import dataclass

from phoneval.analyses.view import CorpusSummary, View
from phoneval.charts import Axis, Bars, BarSeries, Chart
from phoneval.errors import counted, first_few
from phoneval.tables import Choice, Column, Confusion, Estimate, Heading, Phone, Row, Table
from phoneval.verdicts import Block, Verdict, with_interval

_ALL = "all"
_MEASURES = {"pcc": "PCC", "pvc": "PVC", "whole_word": "whole-word match"}
_POSITIONS = ("initial", "medial", "final", "whole word")
_MOST_BARS = 30


@dataclass
class Share:
    targets: int
    correct: int
    accuracy: float | None


@dataclass
class PhoneCounts(Share):
    substituted: int
    deleted: int
    inserted: int
    """These are not targets, and do not change the accuracy."""


@dataclass
class TargetPhone(Share):
    positions: dict[str, Share]
    errors: dict[str, int]
    """What was produced in its place. A deletion is the empty text."""
    examples: list[str]


@dataclass
class ProducedPhone:
    count: int
    is_vowel: bool
    positions: dict[str, int]
    examples: list[str]


@dataclass
class ExampleWord:
    id: str
    target: str
    production: str


@dataclass
class Process:
    occurrences: int
    opportunities: int
    rate: float | None
    examples: list[ExampleWord]


@dataclass(kw_only=True)
class Sample:
    """The counts of all the utterances, or of one group."""

    pcc: float | None
    pvc: float | None
    whole_word: float | None
    intervals: dict[str, list[float] | None]
    no_interval: str | None
    """Why the intervals are missing."""
    utterances: int
    consonants: PhoneCounts
    vowels: PhoneCounts
    words: Share
    processes: dict[str, Process]
    phones: dict[str, TargetPhone]
    inventory: dict[str, ProducedPhone]
    """Whether or not they were the target."""


@dataclass(kw_only=True)
class ClinicalSummary(Sample, CorpusSummary):
    signature: str
    compounds: list[str]
    rules: str | None
    left_out: int
    left_out_ids: list[str]
    unmarked_targets: int
    """Those with no word boundary, each of which is one word."""
    by: dict[str, dict[str, Sample]]


def _verdicts(summary: ClinicalSummary) -> Iterator[Verdict]:
    figures = [
        f"{title} is {with_interval(value, summary.intervals[key])}"
        for key, title in _MEASURES.items()
        if (value := getattr(summary, key)) is not None
    ]
    speakers = len(summary.by.get("speaker", ()))
    pooled = f" of {speakers} speakers together" * (speakers > 1)
    text = (
        f"Over {counted(summary.words.targets, 'target word')}{pooled}, "
        f"{'; '.join(figures) or 'there is nothing to count'}. "
        "This is a count, not a diagnosis: it takes no account of age, dialect or norms."
    )
    yield Verdict("typical", summary.corpus, "cannot tell", text)


def _blocks(summary: ClinicalSummary) -> Iterator[Block]:
    # The last grouping is the finest: by default, each speaker's sessions.
    menu, finest = list(summary.by.items())[-1] if summary.by else ("", {})
    samples: dict[str, Sample] = finest if len(finest) > 1 else {_ALL: summary}
    yield _overview(summary)
    yield _chart(summary, samples)
    yield _processes(samples)
    yield _inventories(samples)
    title = "Accuracy by target phone and word position"
    yield _accuracy_by_position(summary, title + ", in all utterances" * (len(samples) > 1))
    if len(samples) > 1:
        for name, sample in samples.items():
            choice = Choice(_crossed(menu).capitalize(), name)
            yield _accuracy_by_position(sample, title, choice)
    yield _phones(samples)
    yield _process_counts(summary)


def _crossed(grouping: str) -> str:
    return grouping.replace(",", " × ")


def _groups(summary: ClinicalSummary) -> Iterator[tuple[str, Sample]]:
    yield _ALL, summary
    for groups in summary.by.values():
        if len(groups) > 1:
            yield from groups.items()


def _overview(summary: ClinicalSummary) -> Table:
    rows: list[Row] = [
        [
            name,
            *(Estimate(getattr(sample, key), sample.intervals[key]) for key in _MEASURES),
            *(sample.consonants.targets, sample.vowels.targets, sample.words.targets),
            *(sample.consonants.inserted, sample.vowels.inserted),
        ]
        for name, sample in _groups(summary)
    ]
    measures = [Column(title, ".1f", key=key) for key, title in _MEASURES.items()]
    added = [Column("+C", key="inserted_consonants"), Column("+V", key="inserted_vowels")]
    columns: list[Column | str] = ["group", *measures, "consonants", "vowels", "words", *added]
    by = "; ".join(_crossed(name) for name, groups in summary.by.items() if len(groups) > 1)
    return Table(
        "Percent correct" + f", by {by}" * bool(by), columns, rows, notes=list(_notes(summary))
    )


def _notes(summary: ClinicalSummary) -> Iterator[str]:
    yield "PCC and PVC: the percentage of the target consonants and vowels that are correct."
    yield "+C and +V: inserted consonants and vowels. They count only against whole-word match."
    reasons = (f"{name}: {x.no_interval}" for name, x in _groups(summary) if x.no_interval)
    if reason := next(reasons, None):
        yield f"A row with too little data has no interval. For {reason}."
    if summary.left_out:
        left_out = counted(summary.left_out, "utterance")
        yield f"Left out for xxx or yyy: {left_out} ({first_few(summary.left_out_ids)})."
    if summary.unmarked_targets:
        yield (
            f"Targets with no word boundary: {summary.unmarked_targets:,} of "
            f"{summary.utterances:,}. Each counts as one word."
        )
    yield f"Signature: {summary.signature}"


def _headed(rows: dict[str, list[Row]]) -> list[Row | Heading]:
    headed: list[Row | Heading] = []
    for name, group in rows.items():
        headed += [Heading(name), *group] if len(rows) > 1 and group else group
    return headed


def _found_processes(sample: Sample) -> dict[str, Process]:
    found = [(name, each) for name, each in sample.processes.items() if each.occurrences]
    return dict(sorted(found, key=lambda item: (-(item[1].rate or 0), -item[1].occurrences)))


def _processes(samples: dict[str, Sample]) -> Table | str:
    rows: dict[str, list[Row]] = {
        group: [
            [
                *(name, each.occurrences, each.opportunities, each.rate),
                [Confusion(x.target, x.production or None, examples=[x.id]) for x in each.examples],
            ]
            for name, each in _found_processes(sample).items()
        ]
        for group, sample in samples.items()
    }
    if not any(rows.values()):
        return "No phonological process occurs."
    columns: list[Column | str] = [
        "process",
        "occurrences",
        "opportunities",
        Column("%", ".1f", bar=True),
        "examples",
    ]
    note = "One error can show several processes. Those that never occur are not listed."
    return Table("Phonological processes", columns, _headed(rows), notes=[note])


def _process_counts(summary: ClinicalSummary) -> Table:
    rows: list[Row] = [
        [group, name, each.occurrences, each.opportunities, each.rate]
        for group, sample in _groups(summary)
        for name, each in sample.processes.items()
    ]
    columns: list[Column | str] = [
        "group",
        "process",
        "occurrences",
        "opportunities",
        Column("%", ".1f", key="rate"),
    ]
    return Table("Every process", columns, rows, name="processes", detail=True)


def _inventories(samples: dict[str, Sample]) -> Table:
    rows: dict[str, list[Row]] = {}
    for group, sample in samples.items():
        kinds: dict[str, list[Phone]] = {f"{each} consonants": [] for each in _POSITIONS[:3]}
        for label, each in sample.inventory.items():
            # A word of one consonant shows that the speaker can start a word with it.
            places = {x.replace("whole word", "initial") for x in each.positions}
            for kind in ["vowels"] if each.is_vowel else [f"{x} consonants" for x in places]:
                kinds.setdefault(kind, []).append(Phone(label, examples=each.examples))
        kinds["targets never produced"] = [
            Phone(label, examples=each.examples)
            for label, each in sample.phones.items()
            if label not in sample.inventory
        ]
        rows[group] = [[kind, phones or None] for kind, phones in kinds.items()]
    note = "Every phone that was produced at least once, whether or not it was the target."
    return Table("Inventory", ["kind", "phones"], _headed(rows), notes=[note], name="inventory")


def _accuracy_by_position(sample: Sample, title: str, choice: Choice | None = None) -> Table:
    used = [x for x in _POSITIONS if any(x in each.positions for each in sample.phones.values())]
    rows: list[Row] = [
        [
            *(Phone(label, examples=each.examples), each.accuracy),
            *(_fraction(each.positions.get(position)) for position in used),
            [
                Phone(x or None, examples=each.examples, note=f"×{n}")
                for x, n in each.errors.items()
            ],
        ]
        for label, each in sample.phones.items()
    ]
    columns: list[Column | str] = [
        "target",
        Column("% correct", ".1f", bar=True),
        *used,
        "produced instead",
    ]
    return Table(title, columns, rows, choice=choice)


def _fraction(share: Share | None) -> str | None:
    return f"{share.correct} of {share.targets}" if share else None


def _phones(samples: dict[str, Sample]) -> Table:
    rows: list[Row] = [
        [group, Phone(label, examples=phone.examples), position, *vars(each).values()]
        for group, sample in samples.items()
        for label, phone in sample.phones.items()
        for position, each in phone.positions.items()
    ]
    columns: list[Column | str] = [
        "group",
        "phone",
        "position",
        "targets",
        "correct",
        Column("accuracy", ".1f"),
    ]
    return Table("Every target phone and position", columns, rows, name="phones", detail=True)


def _chart(summary: ClinicalSummary, samples: dict[str, Sample]) -> Chart:
    shown = samples if len(samples) <= _MOST_BARS else {_ALL: summary}
    correct = [
        BarSeries(title, [Estimate(getattr(x, key), x.intervals[key]) for x in shown.values()])
        for key, title in _MEASURES.items()
    ]
    panels = [Bars("Percent correct", Axis("%", 0, 100), list(shown), correct)]
    if found := _found_processes(summary):
        rates = [BarSeries("all utterances", [each.rate for each in found.values()])]
        panels.append(Bars("Processes", Axis("% of opportunities", 0, 100), list(found), rates))
    return Chart(f"Targets and productions in {summary.corpus}", panels)


def _methods(summary: ClinicalSummary) -> str:
    left_out = f" (without {summary.left_out:,} marked xxx or yyy)" if summary.left_out else ""
    rules = f" and those of {summary.rules}" if summary.rules else ""
    return (
        f"Targets and productions of {counted(summary.utterances, 'utterance')}{left_out} were "
        "aligned automatically. Percent consonants and vowels correct divide the correct target "
        "phones by all target phones, and ignore insertions. Phonological processes were counted "
        f"with phoneval's rules{rules}, as occurrences over opportunities. "
        f"The signature is {summary.signature}."
    )


VIEW = View(ClinicalSummary, _verdicts, _blocks, _methods)
