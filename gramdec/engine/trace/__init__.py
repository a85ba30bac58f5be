"""Every step in full, for the TUI and for trace files."""
