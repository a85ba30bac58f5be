"""From messages and tools to the tokens of a prompt."""
