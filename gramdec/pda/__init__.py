"""Rule trees to a byte-level pushdown automaton. Knows nothing of tokens or MLX."""
