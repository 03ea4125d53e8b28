"""Phone and word times that are read only when something asks for them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from phoneval.records import Interval


class LazyIntervals(Sequence[Interval]):
    """The result of `read(*arguments)`. Both must be picklable."""

    def __init__(self, read: Callable[..., Sequence[Interval]], *arguments: object) -> None:
        self._read, self._arguments = read, arguments

    @cached_property
    def _intervals(self) -> Sequence[Interval]:
        return self._read(*self._arguments)

    def __getitem__(self, index: Any) -> Any:
        return self._intervals[index]

    def __len__(self) -> int:
        return len(self._intervals)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
