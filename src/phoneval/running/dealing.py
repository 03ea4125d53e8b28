"""Dealing clips to workers as they come free."""

import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

import cloudpickle

from phoneval.errors import InputError, NotReadyError, warn
from phoneval.running.backlog import Backlog
from phoneval.running.cluster import connect
from phoneval.running.execution import Execution
from phoneval.running.hardware import worker_environments
from phoneval.running.job import AnotherSystem, BatchFailed, CannotSend, Item, Job, Reply, one_line
from phoneval.running.store import fingerprint
from phoneval.running.workers import (
    SECONDS_TO_EXIT,
    Assignment,
    LocalWorker,
    ProcessWorker,
    Worker,
    WorkerLost,
)
from phoneval.systems.base import System
from phoneval.systems.pretrained import Pretrained
from phoneval.systems.user import FunctionSystem, ImportedSystem

_SECONDS_BETWEEN_ROLL_CALLS = 0.5


def deal(
    job: Job, items: Sequence[Item], execution: Execution, keep: Callable[[Reply], None]
) -> None:
    """Pass each item's reply to `keep`, one call at a time, as soon as it comes."""
    try:
        assignment = _assignment(job, execution)
        if execution.scheduler is not None:
            with connect(execution.scheduler, assignment) as cluster:
                _work_together(cluster.newcomers, Backlog(items, keep))
            return
        environments = worker_environments(min(execution.workers, len(items)), execution.device)
        workers = (ProcessWorker(replace(assignment, environment=each)) for each in environments)
        _work_together(lambda: workers, Backlog(items, keep))
        return
    except CannotSend as error:
        problem = f"{job.system.name} cannot be sent to another process ({error})"
        remedy = "Keep it in a module that can be imported, or build the model in System.load."
    except AnotherSystem as error:
        if fingerprint(job.system.identity()) != fingerprint(job.about["identity"]):
            raise NotReadyError(
                f"the code or the files of {job.system.name} changed during the run. Leave them "
                "as they are until it ends, and run it again."
            ) from None
        if execution.scheduler is not None:
            raise NotReadyError(
                f"{error}. Give every worker the same code, packages and model files."
            ) from None
        problem = f"{error}, which imports it afresh"
        remedy = "Do not change its module once it is imported: pass values as settings."
    if replace(execution, device="auto", shard=None) != Execution():
        raise InputError(
            f"{problem}. Workers, a scheduler and a time limit need another process. {remedy}"
        )
    warn(f"{problem}. It runs in this process, where a crash ends the run. {remedy}")
    _drain(LocalWorker(job, execution.device), Backlog(items, keep))


def _may_differ_there(system: System, execution: Execution) -> bool:
    """Whether a worker finds the code or the model for itself, and is not sent a copy."""
    if isinstance(system, FunctionSystem):
        module = getattr(system.target, "__module__", "__main__")
        name = getattr(system.target, "__qualname__", "")
        by_name = getattr(sys.modules.get(module), name, None) is system.target
        return by_name and module != "__main__"
    return isinstance(system, ImportedSystem | Pretrained) or execution.scheduler is not None


def _assignment(job: Job, execution: Execution) -> Assignment:
    if _may_differ_there(job.system, execution):
        job = replace(job, expected_identity=job.about["identity"])
    try:
        pickled_job = cloudpickle.dumps(job)
    except Exception as error:
        raise CannotSend(one_line(error)) from error
    return Assignment(
        name=job.system.name,
        pickled_job=pickled_job,
        device=execution.device,
        time_limit=execution.time_limit,
        import_path=[str(Path(entry).absolute()) for entry in sys.path],
        folder=Path.cwd(),
    )


def _work_together(newcomers: Callable[[], Iterable[Worker]], backlog: Backlog) -> None:
    """A thread feeds each worker, while this one takes on new workers and watches for errors."""
    shifts: list[Future[None]] = []
    ended: SimpleQueue[Future[None]] = SimpleQueue()
    with ThreadPoolExecutor(sys.maxsize) as threads, ExitStack() as dismissals:
        try:
            while not backlog.done:
                for worker in newcomers():
                    dismissals.callback(worker.stop, at_once=True)
                    shifts.append(threads.submit(_drain, worker, backlog))
                    shifts[-1].add_done_callback(ended.put)
                with suppress(Empty):
                    ended.get(timeout=_SECONDS_BETWEEN_ROLL_CALLS).result()
            wait(shifts, timeout=SECONDS_TO_EXIT)
        finally:
            backlog.abandon()


def _drain(worker: Worker, backlog: Backlog) -> None:
    batch: list[Item] = []
    try:
        batch_size = worker.start()
        while batch := backlog.take(batch_size):
            _perform(worker, batch, backlog)
        worker.stop(at_once=False)
    except WorkerLost:
        backlog.give_back(batch)


def _perform(worker: Worker, batch: Sequence[Item], backlog: Backlog) -> None:
    try:
        backlog.finish(worker.perform(batch))
    except BatchFailed as error:
        if len(batch) == 1:
            backlog.fail(batch[0], str(error))
            return
        for item in batch:  # Alone, so that only the clip at fault fails.
            _perform(worker, [item], backlog)
