"""Probes: how well labels or phones can be read from a system's output or hidden states."""
