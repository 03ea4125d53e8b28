"""Corpora, found by name."""
