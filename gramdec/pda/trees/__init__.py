"""Rule trees into rules: what the trees reach, their NFAs, and the calls between them."""
