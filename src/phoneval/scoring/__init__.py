"""Error rates, error patterns and intervals, all from one alignment."""
