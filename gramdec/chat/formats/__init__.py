"""How a model writes a reply, learnt from its chat template."""
