"""What the model has read: its cache, and a store of caches by their tokens."""
