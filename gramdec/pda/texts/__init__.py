"""Texts from a position: the shortest completion, a random sentence, and a verdict."""
