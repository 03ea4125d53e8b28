"""The references that are most likely wrong."""
