"""One reply: its grammar, and the reader that turns its tokens into events."""
