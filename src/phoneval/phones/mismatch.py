"""Moved to `checks`."""

from phoneval.phones.checks import check_alphabet as check_alphabet
