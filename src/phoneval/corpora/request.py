"""What a reader is given."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from phoneval.corpora.catalog import Entry
from phoneval.errors import InputError, unknown_name


@dataclass(frozen=True)
class Request:
    path: Path
    entry: Entry
    allow_commands: bool
    columns: Mapping[str, str]
    """The user's column, file or tier for each role."""

    def accept_roles(self, roles: Collection[str]) -> None:
        """Refuse a `--column` that the reader would ignore."""
        for role in self.columns:
            if not roles:
                raise InputError(f"{self.entry.title} has a fixed layout, and takes no --column")
            if role not in roles:
                raise unknown_name("column role", role, roles)

    def mismatch(self, expected: str) -> InputError:
        return InputError(f"{self.path} does not look like {self.entry.title}: expected {expected}")
