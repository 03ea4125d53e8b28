"""Getting a system's output for each utterance: from the store if it is there, else by running."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from phoneval.errors import InputError, some, unknown_name, warn
from phoneval.progress import progress
from phoneval.records import Prediction, Utterance
from phoneval.running.dealing import deal
from phoneval.running.execution import Execution, ShardFinished
from phoneval.running.job import Item, Job, Reply
from phoneval.running.shards import share
from phoneval.running.states import DiskEstimate
from phoneval.running.store import Entry, Store
from phoneval.systems.base import Prompt, System

_LACKS = {
    "phones": "gives no phones",
    "answers": "answers no prompts",
    "hidden_states": "has no hidden states",
}
_INPUTS = ("audio", "text", "language")


def transcribe(
    system: System, utterances: Sequence[Utterance], out: Path, execution: Execution | None = None
) -> dict[str, Prediction]:
    """A prediction for every utterance, in order. Those that failed say so, and have no text."""
    entries = infer(Job(system), utterances, out, execution)
    return {name: entry.prediction for name, entry in entries.items()}


def answer(
    system: System,
    utterances: Sequence[Utterance],
    prompt: Prompt,
    out: Path,
    execution: Execution | None = None,
) -> dict[str, Prediction]:
    """Like `transcribe`, for an audio language model's replies to `prompt`."""
    entries = infer(Job(system, prompt=prompt), utterances, out, execution)
    return {name: entry.prediction for name, entry in entries.items()}


def hidden_states(
    system: System,
    utterances: Sequence[Utterance],
    layer: int | str,
    out: Path,
    execution: Execution | None = None,
) -> dict[str, Path]:
    """A `.npy` of (layers, frames, width), float16 or float32, for each clip that succeeded."""
    job = Job(system, layer=layer)
    entries = infer(job, utterances, out, execution)
    store = Store(Path(out), job.about)
    return {name: store.states_path(each.key) for name, each in entries.items() if not each.failed}


def infer(
    job: Job, utterances: Sequence[Utterance], out: Path, execution: Execution | None
) -> dict[str, Entry]:
    execution = execution or Execution()
    _check_request(job, utterances)
    store = Store(Path(out), job.about)
    keys, items, unusable = _identify(job.system, utterances)
    if execution.shard is not None:
        seconds = dict.fromkeys(unusable, 0.0) | {
            key: each.seconds() for key, each in items.items()
        }
        mine = share(seconds, execution.shard)
        keys = {name: key for name, key in keys.items() if key in mine}
        items = {key: item for key, item in items.items() if key in mine}
    by_key = unusable | _fetch(job, store, items, execution)
    entries = {name: by_key[key] for name, key in keys.items()}
    failed = failures(entries)
    if failed:
        reasons = some((f"{name} ({error})" for name, error in failed.items()), 3)
        warn(
            f"{job.system.name} failed on {len(failed):,} of {len(entries):,} utterances, which "
            f"the next run tries again: {reasons}"
        )
    if execution.shard is not None:
        raise ShardFinished(execution.shard, len(entries), failed)
    return entries


def failures(entries: Mapping[str, Entry]) -> dict[str, str]:
    return {name: each.prediction.error or "" for name, each in entries.items() if each.failed}


def _check_request(job: Job, utterances: Sequence[Utterance]) -> None:
    system = job.system
    if job.gives not in system.gives:
        raise InputError(f"{system.name} {_LACKS[job.gives]}")
    for name in sorted(system.reads):
        if name not in _INPUTS:
            raise unknown_name(f"input of {system.name}", name, _INPUTS)
        if utterances and all(getattr(utterance, name) is None for utterance in utterances):
            raise InputError(
                f"{system.name} reads each utterance's {name}, and this corpus gives none. "
                f"In a manifest, add the column `{name}`."
            )


def _identify(
    system: System, utterances: Sequence[Utterance]
) -> tuple[dict[str, str], dict[str, Item], dict[str, Entry]]:
    """Each id's key; then, by key, the items and the failures of those that cannot be read."""
    keys: dict[str, str] = {}
    items: dict[str, Item] = {}
    unusable: dict[str, Entry] = {}
    with progress("Reading clips", len(utterances)) as advance:
        for utterance in utterances:
            if utterance.id in keys:
                raise InputError(f"{utterance.origin or 'the corpus'} repeats id {utterance.id!r}")
            try:
                item = Item.of(utterance, system.reads)
                key = items.setdefault(item.key, item).key
            except InputError as error:
                key = f"unusable {utterance.id}"
                unusable[key] = Entry.failure(key, str(error))
            keys[utterance.id] = key
            advance(1)
    return keys, items, unusable


def _fetch(
    job: Job, store: Store, items: Mapping[str, Item], execution: Execution
) -> dict[str, Entry]:
    found = _held(job, store, items)
    if len(found) < len(items):
        with store.turn(items):
            found = _held(job, store, items)  # Another run may have had its turn meanwhile.
            if missing := [item for key, item in items.items() if key not in found]:
                found |= _compute(job, store, missing, execution)
    return found


def _held(job: Job, store: Store, items: Mapping[str, Item]) -> dict[str, Entry]:
    if job.layer is None:
        return store.entries(items)
    return {key: Entry(key, Prediction()) for key in items if store.states_path(key).exists()}


def _compute(
    job: Job, store: Store, items: Sequence[Item], execution: Execution
) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    with_states = () if job.layer is None else items
    disk = DiskEstimate(store.folder, {item.key: item.seconds() for item in with_states})
    if sample := next((item for item in with_states if disk.can_judge_by(item.key)), None):
        items = [sample, *(item for item in items if item is not sample)]
    with progress(job.system.name, len(items)) as advance:

        def keep(reply: Reply) -> None:
            entry = reply.entry
            if reply.states is None:
                store.append(entry)
            else:
                disk.check(entry.key, reply.states.nbytes)
                store.save_states(entry.key, reply.states)
            entries[entry.key] = entry
            advance(1)

        deal(job, items, execution, keep)
    return entries
