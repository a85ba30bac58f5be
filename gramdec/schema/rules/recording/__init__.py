"""Rules that remember what they read, for unique items and for keys that must not repeat."""
