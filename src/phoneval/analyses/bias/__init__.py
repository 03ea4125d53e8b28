"""Which answers a prompted model or a probe favours, and how two runs differ."""
