"""Corpora, found by name."""

from phoneval.corpora.loading import CorpusOptions, load_corpus

__all__ = ["CorpusOptions", "load_corpus"]
