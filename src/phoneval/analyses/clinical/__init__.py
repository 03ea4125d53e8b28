"""Compare target words with what a speaker produced, as a speech therapist does."""
