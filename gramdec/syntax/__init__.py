"""Grammar text to rule trees, a file per dialect."""
