"""The phones that a system finds in each language, against those that the language has."""
