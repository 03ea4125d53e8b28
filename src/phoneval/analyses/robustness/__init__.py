"""Degrade the audio in known ways, and see how much worse each system gets."""
