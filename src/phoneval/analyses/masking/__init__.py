"""Remove phones from the audio, and see whether a system still writes them."""
