"""JSON Schema to rules: resolve, normalise, then a file per JSON type."""
