"""Inference: the store, workers and clusters."""
