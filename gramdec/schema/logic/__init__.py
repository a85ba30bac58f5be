"""Subschemas to shapes: for each JSON type, alternatives without any logic left."""
