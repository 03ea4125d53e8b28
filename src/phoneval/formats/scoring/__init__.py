"""Scoring and comparing transcript files."""
