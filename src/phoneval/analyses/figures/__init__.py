"""A figure for each analysis, drawn from its JSON alone."""
