"""JSON Schema to rules: `read` it, resolve its `logic`, then build the `rules` for its values."""
