"""Corpora, found by name."""

from phoneval.corpora.loading import load_corpus

__all__ = ["load_corpus"]
