"""One self-contained page that people can read, click and listen to."""

from phoneval.report.page import write_report

__all__ = ["write_report"]
