"""A conversation into a prompt, a chat template into its reply format, and tokens into events."""
