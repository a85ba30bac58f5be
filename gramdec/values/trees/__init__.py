"""Parse trees, from a pass of their own over a finished text. The matcher's states hold none."""
