"""Moved to `execution`."""

from phoneval.running.execution import printing_to_stderr

__all__ = ["printing_to_stderr"]
