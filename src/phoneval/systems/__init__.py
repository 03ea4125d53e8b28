"""Recognisers, found by name."""

from phoneval.systems.base import Clip, Prompt, System
from phoneval.systems.registry import find_system

__all__ = ["Clip", "Prompt", "System", "find_system"]
