"""From answers to an output that can be resumed."""
