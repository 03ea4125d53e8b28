"""Workers: each holds one copy of a model, and does a batch at a time."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import cloudpickle

from phoneval.errors import NotReadyError, PhonevalError, warn
from phoneval.running.job import BatchFailed, Item, Job, Reply
from phoneval.running.streams import printing_to_stderr

# Not multiprocessing: `spawn` reruns the user's script, and `fork` breaks CUDA and OpenMP.
_BOOT = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from phoneval.running.child import serve; serve()"
)
SECONDS_TO_EXIT = 5.0


class WorkerLost(Exception):
    """A cluster's worker went away, so its clips go to another."""


class Worker(Protocol):
    def start(self) -> int:
        """Load the model, and return how many clips it takes at once."""

    def perform(self, items: Sequence[Item]) -> list[Reply]:
        """A reply for each item, or BatchFailed."""

    def stop(self, *, at_once: bool) -> None:
        """End for good. With `at_once`, safe while another thread is inside a call."""


@dataclass(frozen=True)
class Assignment:
    """What a worker process needs in order to start."""

    name: str
    pickled_job: bytes
    device: str
    time_limit: float | None
    import_path: Sequence[str]
    folder: Path | None
    """Where relative paths start."""
    environment: Mapping[str, str] = field(default_factory=dict)


class ProcessWorker:
    """The model lives in a child process, which is replaced if it crashes or hangs."""

    def __init__(self, assignment: Assignment, on_warning: Callable[[str], None] = warn) -> None:
        self._assignment = assignment
        self._on_warning = on_warning
        self._process: _Process | None = None
        self._stopped = False
        self._lock = threading.Lock()

    def start(self) -> int:
        assignment = self._assignment
        with self._lock:
            if self._stopped:
                raise PhonevalError("the run was stopped")
            self._process = process = _Process(assignment, self._on_warning)
        try:
            batch_size: int = process.ask((assignment.pickled_job, assignment.device), None)
        except BatchFailed as error:
            raise NotReadyError(f"{assignment.name} did not load: {error}") from None
        return batch_size

    def perform(self, items: Sequence[Item]) -> list[Reply]:
        if self._process is None or self._process.ended:
            self.start()
        assert self._process is not None
        limit = self._assignment.time_limit
        replies: list[Reply] = self._process.ask(
            cloudpickle.dumps(items), limit and limit * len(items)
        )
        return replies

    def stop(self, *, at_once: bool) -> None:
        with self._lock:
            self._stopped = True
        if self._process is not None:
            self._process.end(0.0 if at_once else SECONDS_TO_EXIT)


class LocalWorker:
    """The model lives in this process: the last resort for a system that cannot leave it."""

    def __init__(self, job: Job, device: str) -> None:
        self._job = job
        self._device = device

    def start(self) -> int:
        with printing_to_stderr():
            return self._job.load(self._device)

    def perform(self, items: Sequence[Item]) -> list[Reply]:
        with printing_to_stderr():
            return self._job.perform(items)

    def stop(self, *, at_once: bool) -> None:
        pass


class _Process:
    def __init__(self, assignment: Assignment, on_warning: Callable[[str], None]) -> None:
        self._on_warning = on_warning
        self._guard = _start_guard()
        self._child: Any = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *assignment.import_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=assignment.folder,
            env={**os.environ, **assignment.environment},
            process_group=None if self._guard is None else self._guard.pid,
        )
        self._ending = threading.Lock()
        self._timed_out = False
        self.ended = False

    def ask(self, request: object, seconds: float | None) -> Any:
        timer = threading.Timer(min(seconds or 0, threading.TIMEOUT_MAX), self._time_out)
        if seconds is not None:
            timer.start()
        try:
            reply = self._exchange(request)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.end(1.0)  # Time enough for a dying process to leave its own exit status.
            cause = f"no result within the time limit of {seconds or 0:g} s"
            raise BatchFailed(cause if self._timed_out else self._cause_of_death()) from None
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()  # If it has just fired, the next clip must not take the blame.
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _exchange(self, request: object) -> object:
        pickle.dump(request, self._child.stdin, pickle.HIGHEST_PROTOCOL)
        self._child.stdin.flush()
        while isinstance(reply := pickle.load(self._child.stdout), Warning):
            self._on_warning(str(reply))
        return reply

    def _time_out(self) -> None:
        self._timed_out = True
        self.end(0.0)

    def end(self, patience: float) -> None:
        with self._ending:
            if self.ended:
                return
            self.ended = True
            try:
                if patience:
                    with suppress(OSError, subprocess.TimeoutExpired):
                        self._child.stdin.close()
                        self._child.wait(patience)
            finally:
                self._kill()

    def _kill(self) -> None:
        self._child.kill()
        if self._guard is not None:
            self._guard.communicate()
        self._child.wait()
        for pipe in (self._child.stdin, self._child.stdout):
            with suppress(OSError):
                pipe.close()

    def _cause_of_death(self) -> str:
        status = self._child.returncode
        if status >= 0:
            return f"the system ended its process with status {status}"
        hint = ", perhaps for want of memory" if status == -signal.SIGKILL else ""
        return f"the system's process died ({signal.strsignal(-status)}{hint})"


def _start_guard() -> "subprocess.Popen[bytes] | None":
    """Lead a process group, and kill all of it when this process's end of a pipe closes.

    That happens however this process dies, so not even `kill -9` leaves a busy model, or a
    program that it started, behind. The group also keeps Ctrl-C from reaching the model.
    """
    if sys.platform == "win32":
        return None
    script = "trap '' HUP INT TERM; read line; kill -9 0"
    return subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0)
