from phoneval.systems.registry import list_systems

__all__ = ["list_systems"]
