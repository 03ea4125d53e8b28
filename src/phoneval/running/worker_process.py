"""A worker process: it reads pickled requests from its parent and answers each one."""

import os
import pickle
import sys
import warnings
from typing import IO, Any

from phoneval.errors import InputError, NotReadyError, PhonevalError, PhonevalWarning
from phoneval.running.workers import AnotherSystem, BatchFailed, CannotSend, one_line, perform_batch


def serve() -> None:
    requests, replies = _private_streams()
    _relay_warnings(replies)
    try:
        pickled_task, device = pickle.load(requests)
        try:
            task = pickle.loads(pickled_task)
        except Exception as error:
            raise CannotSend(one_line(error)) from error
        _send(replies, task.load(device))
        while requests.peek(1):
            pickled_items = pickle.load(requests)
            try:
                _send(replies, perform_batch(task, pickle.loads(pickled_items)))
            except BatchFailed as error:
                _send(replies, error)
    except PhonevalError as error:
        # As a plain kind, which the parent can rebuild whatever a subclass's arguments are.
        kinds = (AnotherSystem, CannotSend, InputError, NotReadyError, PhonevalError)
        _send(replies, next(kind for kind in kinds if isinstance(error, kind))(one_line(error)))
    except (EOFError, BrokenPipeError):
        pass  # The parent is gone.


def _private_streams() -> tuple[Any, IO[bytes]]:
    """Take the pipes away from standard input and output, where a model could spoil them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform != "win32":
        # A system's forks would hold the pipe open, and so hide a crash from the parent.
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, replies.fileno()))
    return requests, replies


def _relay_warnings(replies: IO[bytes]) -> None:
    show = warnings.showwarning

    def relay(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if issubclass(category, PhonevalWarning):
            _send(replies, PhonevalWarning(str(message)))
        else:
            show(message, category, *where)

    warnings.showwarning = relay  # type: ignore[assignment]


def _send(replies: IO[bytes], message: object) -> None:
    replies.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    replies.flush()
