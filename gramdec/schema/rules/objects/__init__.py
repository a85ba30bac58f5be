"""Rules for objects."""
