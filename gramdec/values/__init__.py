"""What a text means: its value, fields, partial value and parse tree."""
