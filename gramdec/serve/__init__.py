"""An OpenAI-compatible server whose constraints are enforced. Needs the `serve` extra."""
