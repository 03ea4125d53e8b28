"""One system on one downstream task."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from phoneval.errors import warn
from phoneval.probes.dataset import ProbeDataset, prepare_dataset
from phoneval.probes.evaluation import evaluate, rows
from phoneval.probes.method import ProbeOptions
from phoneval.probes.prompting import choose_examples, read_replies, write_prompt
from phoneval.probes.result import ProbeResult, ProbeSummary, spread
from phoneval.probes.splits import speaker_overlap
from phoneval.probes.tasks import open_task
from phoneval.probes.views import verdict
from phoneval.records import Corpus
from phoneval.results import load_result, save_result
from phoneval.running import inference
from phoneval.running.execution import Execution
from phoneval.running.job import Job
from phoneval.running.store import Store, fingerprint
from phoneval.running.streams import printing_to_stderr
from phoneval.systems import System, find_system
from phoneval.systems.shown import shown_settings

if TYPE_CHECKING:
    from phoneval.probes.learning import LabelProbe


def probe(
    system: str | System | Callable[..., Any],
    data: str | os.PathLike[str] | Corpus,
    *,
    kind: str,
    label: str | Sequence[str] | None = None,
    target: str | None = None,
    seeds: int = 5,
    layer: int | str = "last",
    training: Mapping[str, object] | None = None,
    few_shot: bool = False,
    instruction: str | None = None,
    out: str | os.PathLike[str] = "runs",
    settings: Mapping[str, Any] | None = None,
    execution: Execution | None = None,
    split: str | None = None,
    limit: int | None = None,
    allow_commands: bool = False,
    columns: Mapping[str, str] | None = None,
) -> ProbeResult:
    """Measure how well a label can be told from what a system makes of each clip.

    `kind` is `transcript`, `representation` or `prompt`. `data` is a task (`L2-so`, `L2-so:PATH`)
    or any corpus. `limit` caps the clips of each split. See docs/probes.md for the rest.
    """
    options = ProbeOptions(kind, seeds, layer, dict(training or {}), few_shot, instruction)
    with printing_to_stderr():  # A user's module may print as it is imported.
        found = find_system(system, settings)
    options.check(found)
    spec = open_task(
        data, label, target, split=split, allow_commands=allow_commands, columns=columns
    )
    dataset = prepare_dataset(spec, limit)
    if "target" in dataset.flags:  # Now, and not after hours of inference.
        warn(dataset.flags["target"])
    # A name or a path means one thing, whose newer result replaces its older. Objects share names.
    objects: list[object] = []
    if not isinstance(system, str):
        with printing_to_stderr():
            objects.append(found.identity())
    if isinstance(data, Corpus):
        objects += [[(each.id, each.split) for each in dataset.utterances], dataset.labels.tolist()]
    return run_probe(
        found, settings or {}, dataset, options, Path(out), execution or Execution(), objects
    )


def run_probe(
    system: System,
    settings: Mapping[str, Any],
    dataset: ProbeDataset,
    options: ProbeOptions,
    out: Path,
    execution: Execution,
    objects: Sequence[object] = (),
) -> ProbeResult:
    spec, corpus = dataset.spec, dataset.spec.corpus
    schedule = runs = instruction = examples = None
    if options.kind == "prompt":
        shots = choose_examples(dataset) if options.few_shot else []
        prompt = write_prompt(dataset, shots, options.instruction)
        replies = inference.answer(system, dataset.test, prompt, out, execution)
        answers = read_replies(dataset, replies)
        instruction, examples = prompt.instruction, [dataset.utterances[n].id for n in shots]
    else:
        from phoneval.probes.training import train  # It imports torch.

        ready = _label_probe(system, dataset, options, out, execution)
        [trained] = train([ready.job], options.seeds, out, execution)
        answers = ready.answers(each.test_outputs for each in trained)
        schedule, runs = ready.job.schedule, [each.run for each in trained]

    scores, speakers = (
        evaluate(dataset, answers),
        speaker_overlap(dataset.utterances, dataset.parts),
    )
    flags = settings_flag(settings) | options.flags(spec.task) | dataset.flags | dict(scores.flags)
    if answers.failed:
        flags["failed"] = (
            f"The system failed on {len(answers.failed):,} of the clips. Those of the test split "
            "count as invalid answers. Run the command again to retry them."
        )
    subject = spec.task.name if spec.task else f"{corpus.name} ({', '.join(spec.columns)})"
    with printing_to_stderr():
        identity = system.identity()
    summary = ProbeSummary(
        system=system.name,
        settings={name: str(value) for name, value in settings.items()},
        task=spec.task.name if spec.task else None,
        label=list(spec.columns),
        corpus=corpus.name,
        data=dict(corpus.source),
        probe=options.kind,
        layer=options.layer if options.kind == "representation" else None,
        few_shot=options.few_shot,
        identity=identity,
        credit=corpus.credit,
        metric=scores.metric,
        mean=scores.mean,
        sd=spread(scores.seeds),
        seeds=list(scores.seeds),
        interval={scores.metric: scores.interval, "unit": scores.unit},
        baselines=scores.baselines,
        measures=scores.measures,
        invalid_rate=100 * fmean(outcome != "ok" for outcome in answers.outcomes),
        flags=flags | _told_flag(system, dataset),
        failed=dict(answers.failed),
        target=dataset.target.name,
        classes=getattr(dataset.target, "classes", None),
        clips={name: len(part) for name, part in dataset.parts._asdict().items()},
        leads=scores.leads,
        speakers=speakers,
        verdicts=[verdict(system.name, subject, scores, speakers)],
        training=schedule,
        runs=runs,
        instruction=instruction,
        examples=examples,
    )
    # What was asked, and nothing that follows from the rows, which may since have been corrected.
    changes = {key: asdict(schedule)[key] for key in options.training} if schedule else {}
    variant = [summary.target, dataset.limit, changes, options.instruction, fingerprint(objects)]
    key = [{name: getattr(summary, name) for name in _ASKED}, variant, len(scores.seeds)]
    answered = list(rows(dataset, answers))
    title = f"{system.name} on {subject}, {options.name}"
    saved = save_result(out, "probe", title, key, summary, answered)
    return ProbeResult(load_result(saved.path), _rows=answered)


_ASKED = ("system", "settings", "task", "label", "corpus", "data", "probe", "layer", "few_shot")


def settings_flag(settings: Mapping[str, Any]) -> dict[str, str]:
    return {"system": f"The system ran with {shown_settings(settings)}."} if settings else {}


def _told_flag(system: System, dataset: ProbeDataset) -> dict[str, str]:
    told = " and ".join(
        name
        for name in sorted(system.reads - {"audio"})
        if len({getattr(each, name) for each in dataset.utterances}) > 1
    )
    flag = f"The system is told each clip's {told}, which may give the label away."
    return {"told": flag} if told else {}


def _label_probe(
    system: System, dataset: ProbeDataset, options: ProbeOptions, out: Path, execution: Execution
) -> "LabelProbe":
    from phoneval.probes.learning import LabelProbe

    schedule = options.schedule(dataset.spec.task, len(dataset.parts.train))
    if options.kind == "transcript":
        predictions = inference.transcribe(system, dataset.utterances, out, execution)
        return LabelProbe.on_transcripts(dataset, schedule, system, predictions)
    job = Job(system, layer="all" if options.layer == "mix" else options.layer)
    entries = inference.infer(job, dataset.utterances, out, execution)
    store = Store(out, job.about)
    paths = {name: store.states_path(each.key) for name, each in entries.items()}
    return LabelProbe.on_hidden_states(
        dataset, schedule, system, paths, inference.failures(entries)
    )
