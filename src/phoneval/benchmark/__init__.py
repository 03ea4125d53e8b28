"""The PRiSM benchmark."""
