"""One system on one downstream task."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from phoneval.errors import warn
from phoneval.formats.results import save_result
from phoneval.probes.answers import Answers
from phoneval.probes.method import Method
from phoneval.probes.opening import open_question
from phoneval.probes.problem import Problem, prepare
from phoneval.probes.prompting import prompted
from phoneval.probes.result import ProbeResult
from phoneval.probes.summary import rows, summarise
from phoneval.records import Corpus
from phoneval.running.execution import Execution
from phoneval.running.store import fingerprint
from phoneval.running.streams import printing_to_stderr
from phoneval.systems import System, find_system
from phoneval.systems.shown import shown_settings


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
    method = Method(kind, seeds, layer, dict(training or {}), few_shot, instruction)
    with printing_to_stderr():  # A user's module may print as it is imported.
        found = find_system(system, settings)
    method.check(found)
    question = open_question(
        data, label, target, split=split, allow_commands=allow_commands, columns=columns
    )
    problem = prepare(question, limit)
    if "target" in problem.flags:  # Now, and not after hours of inference.
        warn(problem.flags["target"])
    # A name or a path means one thing, whose newer result replaces its older. Objects share names.
    objects: list[object] = []
    if not isinstance(system, str):
        with printing_to_stderr():
            objects.append(found.identity())
    if isinstance(data, Corpus):
        objects += [[(each.id, each.split) for each in problem.utterances], problem.labels.tolist()]
    return probe_problem(
        found, settings or {}, problem, method, Path(out), execution or Execution(), objects
    )


def probe_problem(
    system: System,
    settings: Mapping[str, Any],
    problem: Problem,
    method: Method,
    out: Path,
    execution: Execution,
    objects: Sequence[object] = (),
) -> ProbeResult:
    question, answers = problem.question, _answers(system, problem, method, out, execution)
    corpus = question.corpus
    about = {
        "system": system.name,
        "settings": {name: str(value) for name, value in settings.items()},
        "task": question.task.name if question.task else None,
        "label": list(question.columns),
        "corpus": corpus.name,
        "data": dict(corpus.source),
        **method.to_dict(),
    }
    scored = summarise(problem, answers)
    scored["flags"] = settings_flag(settings) | method.flags(question.task) | scored["flags"]
    scored["flags"] |= _told_flag(system, problem)
    subject = about["task"] or f"{corpus.name} ({', '.join(question.columns)})"
    # What was asked, and nothing that follows from the rows, which may since have been corrected.
    training = {key: scored["training"][key] for key in method.training}
    variant = [scored["target"], problem.limit, training, method.instruction, fingerprint(objects)]
    answered = list(rows(problem, answers))
    with printing_to_stderr():
        identity = system.identity()
    saved = save_result(
        out,
        "probe",
        f"{system.name} on {subject}, {method.name}",
        [about, variant, len(answers.predicted)],
        {**about, "identity": identity, "credit": corpus.credit, **scored},
        answered,
    )
    return ProbeResult(saved, _rows=answered)


def settings_flag(settings: Mapping[str, Any]) -> dict[str, str]:
    return {"system": f"The system ran with {shown_settings(settings)}."} if settings else {}


def _told_flag(system: System, problem: Problem) -> dict[str, str]:
    told = " and ".join(
        name
        for name in sorted(system.reads - {"audio"})
        if len({getattr(each, name) for each in problem.utterances}) > 1
    )
    flag = f"The system is told each clip's {told}, which may give the label away."
    return {"told": flag} if told else {}


def _answers(
    system: System, problem: Problem, method: Method, out: Path, execution: Execution
) -> Answers:
    if method.kind == "prompt":
        return prompted(
            system,
            problem,
            out,
            execution,
            few_shot=method.few_shot,
            instruction=method.instruction,
        )
    from phoneval.probes.learning import Learner  # It imports torch.

    schedule = method.schedule(problem.question.task, len(problem.parts.train))
    learner = Learner(system, problem, schedule, method.seeds, out, execution)
    if method.kind == "transcript":
        return learner.from_transcripts()
    return learner.from_hidden_states(method.layer)
