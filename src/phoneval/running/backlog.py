"""The clips that wait for a worker, shared by the threads that feed the workers."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from phoneval.running.job import Item, Reply
from phoneval.running.store import Entry

_LOSSES_ALLOWED = 3
"""After that the clip fails: it may be what takes the machines down."""
_SORTED_AT_ONCE = 1000
"""Enough for batches of like length, and few enough that a Parquet file is read nearly in order."""


class Backlog:
    def __init__(self, items: Sequence[Item], keep: Callable[[Reply], None]) -> None:
        self._waiting = deque(items)
        self._unfinished = {item.key for item in items}
        self._losses: Counter[str] = Counter()
        self._keep = keep
        self._by_length = False
        self._changed = threading.Condition()

    @property
    def done(self) -> bool:
        return not self._unfinished

    def take(self, count: int) -> list[Item]:
        """Up to `count` clips, or none once all are finished: until then, some may come back."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self.done)
            # Single clips stay in corpus order, which reads long recordings front to back.
            if count > 1 and not self._by_length:
                self._waiting = deque(_longest_first(list(self._waiting)))
                self._by_length = True
            return [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]

    def finish(self, replies: Iterable[Reply]) -> None:
        with self._changed:
            for reply in replies:
                if reply.entry.key in self._unfinished:
                    self._keep(reply)
                    self._unfinished.remove(reply.entry.key)
            if self.done:
                self._changed.notify_all()

    def fail(self, item: Item, error: str) -> None:
        self.finish([Reply(Entry.failure(item.key, error))])

    def give_back(self, items: Iterable[Item]) -> None:
        """Deal again whichever of a lost worker's clips it had not finished."""
        with self._changed:
            for item in items:
                self._losses[item.key] += 1
                if self._losses[item.key] == _LOSSES_ALLOWED:
                    self.fail(item, f"{_LOSSES_ALLOWED} workers were lost while they had this clip")
                elif item.key in self._unfinished:
                    self._waiting.appendleft(item)
            self._changed.notify_all()

    def abandon(self) -> None:
        """Deal and keep nothing more, so that stopping a worker is not taken for a failure."""
        with self._changed:
            self._waiting.clear()
            self._unfinished.clear()
            self._changed.notify_all()


def _longest_first(items: Sequence[Item]) -> Iterator[Item]:
    for start in range(0, len(items), _SORTED_AT_ONCE):
        yield from sorted(items[start : start + _SORTED_AT_ONCE], key=Item.seconds, reverse=True)
