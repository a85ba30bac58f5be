"""Which tokens a parser position allows."""
