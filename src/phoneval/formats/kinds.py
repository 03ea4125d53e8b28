from phoneval.formats.registry import FORMATS

__all__ = ["FORMATS"]
