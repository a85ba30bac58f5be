"""The automaton at work: stacks, positions, and the steps between them."""
