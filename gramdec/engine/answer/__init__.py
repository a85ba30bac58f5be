"""One answer without its model: logits go in, steps come out."""
