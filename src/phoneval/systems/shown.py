"""A system's settings as tables, figures and pages show them to other people."""

import re
from collections.abc import Mapping

_PRIVATE = re.compile("key|secret|password|token$|url|host|header", re.IGNORECASE)


def shown_settings(settings: Mapping[str, object]) -> str:
    return ", ".join(
        name if _PRIVATE.search(name) else f"{name}={value}" for name, value in settings.items()
    )
