"""Moved to `formats.scoring`."""
