from phoneval.systems.settings import redact_settings as shown_settings

__all__ = ["shown_settings"]
