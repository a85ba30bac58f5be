"""OpenAI's Chat Completions, and its older Completions."""
