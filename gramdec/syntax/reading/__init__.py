"""What the readers of all dialects share: scanning, parsing a statement, and gathering errors."""
