"""How good is a phone recogniser? See docs/api.md for the public names."""

import lazy_loader

from phoneval._version import VERSION as __version__  # noqa: F401

# The names in `__init__.pyi` are imported on first use, so scoring never pays for audio or models.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
