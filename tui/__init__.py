"""The Textual app behind `gramdec tui`."""
