from phoneval.formats.annotations import read_tiers as read_textgrid

__all__ = ["read_textgrid"]
