"""The regex engine: lazy automata over characters, with counters, lookarounds, and, and not.

It knows nothing of bytes beyond their number, and has no captures and no backreferences.
"""
