"""Rules for strings, numbers and constants."""
