"""Recognisers, found by name."""
