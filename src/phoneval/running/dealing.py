"""Dealing clips to workers as they come free."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import ExitStack
from dataclasses import replace

import cloudpickle

from phoneval.errors import InputError, warn
from phoneval.running.child import CannotSend
from phoneval.running.execution import Execution
from phoneval.running.hardware import worker_environments
from phoneval.running.job import BatchFailed, Item, Job, Reply, one_line
from phoneval.running.store import Entry
from phoneval.running.workers import Assignment, LocalWorker, ProcessWorker, Worker


class Backlog:
    """The clips that wait, shared by the threads that feed the workers."""

    def __init__(self, items: Sequence[Item], keep: Callable[[Reply], None]) -> None:
        self._waiting = deque(items)
        self._keep = keep
        self._by_length = False
        self._lock = threading.Lock()

    def take(self, count: int) -> list[Item]:
        with self._lock:
            # Single clips stay in corpus order, which reads long recordings front to back.
            if count > 1 and not self._by_length:
                self._waiting = deque(sorted(self._waiting, key=Item.seconds, reverse=True))
                self._by_length = True
            return [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]

    def finish(self, replies: Iterable[Reply]) -> None:
        with self._lock:
            for reply in replies:
                self._keep(reply)


def deal(
    job: Job, items: Sequence[Item], execution: Execution, keep: Callable[[Reply], None]
) -> None:
    """Pass each item's reply to `keep`, one call at a time, as soon as it comes."""
    backlog = Backlog(items, keep)
    try:
        assignment = _assignment(job, execution)
        environments = worker_environments(min(execution.workers, len(items)), execution.device)
        workers = [ProcessWorker(replace(assignment, environment=each)) for each in environments]
        _work_together(workers, backlog)
    except CannotSend as error:
        problem = f"{job.system.name} cannot be sent to another process ({error})"
        remedy = "Build the model inside the function or in System.load"
        if replace(execution, device="auto", shard=None) != Execution():
            raise InputError(
                f"{problem}, as workers, a scheduler and a time limit need. {remedy}."
            ) from None
        warn(f"{problem}, so it runs in this one, where a crash ends the run. {remedy} instead.")
        _drain(LocalWorker(job, execution.device), backlog)


def _assignment(job: Job, execution: Execution) -> Assignment:
    try:
        pickled = cloudpickle.dumps(job)
    except Exception as error:
        raise CannotSend(one_line(error)) from error
    import_path = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
    return Assignment(job.system.name, pickled, execution.device, execution.time_limit, import_path)


def _work_together(workers: Sequence[Worker], backlog: Backlog) -> None:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(len(workers)) as threads, ExitStack() as cleanup:
        for worker in workers:
            cleanup.callback(worker.stop, at_once=True)
        shifts: list[Future[None]] = [threads.submit(_drain, each, backlog) for each in workers]
        for shift in wait(shifts, return_when=FIRST_EXCEPTION).done:
            shift.result()


def _drain(worker: Worker, backlog: Backlog) -> None:
    batch_size = worker.start()
    while batch := backlog.take(batch_size):
        _perform(worker, batch, backlog)
    worker.stop(at_once=False)


def _perform(worker: Worker, batch: Sequence[Item], backlog: Backlog) -> None:
    try:
        backlog.finish(worker.perform(batch))
    except BatchFailed as error:
        if len(batch) == 1:
            backlog.finish([Reply(Entry.failure(batch[0].key, str(error)))])
            return
        for item in batch:  # Alone, so that only the clip at fault fails.
            _perform(worker, [item], backlog)
