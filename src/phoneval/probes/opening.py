"""From a DATA argument to a corpus, and the benchmark task that it poses, if any."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from phoneval.corpora import load_corpus
from phoneval.corpora.catalog import CATALOG, Entry
from phoneval.errors import InputError, some
from phoneval.probes.tasks import TASKS, Task, at_home, find_task, task_of_corpus
from phoneval.records import Corpus


class Question(NamedTuple):
    """What to predict from which clips."""

    corpus: Corpus
    task: Task | None
    columns: Sequence[str]
    target: str | None
    classes: Sequence[str] = ()
    """Empty unless the corpus fixes them."""


def open_question(
    data: str | os.PathLike[str] | Corpus,
    label: str | Sequence[str] | None,
    target: str | None,
    **options: Any,
) -> Question:
    return pose(*_open(data, options), label, target)


def pose(
    corpus: Corpus, task: Task | None, label: str | Sequence[str] | None, target: str | None
) -> Question:
    """It stays `task` only while the label and the target are the task's."""
    entry = task.entry if task else catalog_entry(corpus)
    usual = list(entry.target) if entry else []
    columns = _columns(label, corpus) or usual
    if not columns:
        found = dict.fromkeys(key for each in corpus.utterances for key in each.labels)
        hint = f" It has: {some(found, 20)}." if found else ""
        raise InputError(f"give --label COLUMN, to say what to predict from {corpus.name}.{hint}")
    if entry is None or [name.casefold() for name in columns] != usual:
        return Question(corpus, None, columns, target)
    usual_target = task.target if task else "classes" if entry.classes else None
    if target not in (None, usual_target):
        return Question(corpus, None, columns, target)
    return Question(corpus, task, columns, usual_target, entry.classes)


def catalog_entry(corpus: Corpus) -> Entry | None:
    # Not by the corpus's name, which a user's manifest may share.
    return CATALOG.get(corpus.source.get("data", "").partition(":")[0])


def shortfall(corpus: Corpus) -> str | None:
    """A sentence if some part of a named corpus is smaller than its makers say."""
    entry = catalog_entry(corpus)
    found = Counter(each.split for each in corpus.utterances)
    found["all"] = len(corpus.utterances)
    for part, size in entry.size.items() if entry else ():
        if found[part] < size:
            clips = "clips" if part == "all" else f"{part} clips"
            return f"This run has {found[part]:,} of the {size:,} {clips} of {corpus.name}."
    return None


def _open(data: str | os.PathLike[str] | Corpus, options: Any) -> tuple[Corpus, Task | None]:
    if isinstance(data, Corpus) and (given := [name for name in options if options[name]]):
        raise InputError(f"the corpus is already open, so give {some(given)} to load_corpus")
    name, _, path = data.partition(":") if isinstance(data, str) else ("", "", "")
    if task := find_task(name):
        if task.target is None:
            raise InputError(
                f"{task.name} is scored against phones, and has no probe. Use: phoneval benchmark"
            )
        return task.open(at_home(path), **options), task
    prefixes = {known.partition("-")[0].lower() + "-" for known in TASKS}
    if name.lower().startswith(tuple(prefixes)) and not os.path.lexists(str(data)):
        raise InputError(f"{name!r} is no path and no task. The tasks: {some(TASKS, len(TASKS))}.")
    corpus = data if isinstance(data, Corpus) else load_corpus(data, **options)
    entry = catalog_entry(corpus)
    return corpus, task_of_corpus(entry.name) if entry else None


def _columns(label: str | Sequence[str] | None, corpus: Corpus) -> list[str]:
    if label is None:
        return []
    known = {key.casefold() for each in corpus.utterances for key in each.labels}
    given = [label] if isinstance(label, str) else label
    return [
        part.strip()
        for name in given
        for part in ([name] if name.strip().casefold() in known else name.split(","))
    ]
