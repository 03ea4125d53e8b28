"""The whole flow on a bundled sample, with no download."""

from phoneval.demo.flow import DemoResult, run_demo

__all__ = ["DemoResult", "run_demo"]
