from phoneval.systems.registry import non_paper_settings, paper_settings

__all__ = ["non_paper_settings", "paper_settings"]
