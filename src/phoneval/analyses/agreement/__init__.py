"""How far transcribers and systems agree, when none of them is the reference."""
