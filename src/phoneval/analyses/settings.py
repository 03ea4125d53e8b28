"""A system's settings as figures and pages show them to other people."""

import re
from collections.abc import Mapping

_PRIVATE = re.compile("key|secret|password|token$|url|host|header", re.IGNORECASE)


def is_private(setting: str) -> bool:
    return bool(_PRIVATE.search(setting))


def shown_settings(settings: Mapping[str, object]) -> str:
    return ", ".join(
        name if is_private(name) else f"{name}={value}" for name, value in settings.items()
    )
