"""From text to phones: alphabets, segmentation, features and conventions."""

from phoneval.phones.reading import split_phones

__all__ = ["split_phones"]
