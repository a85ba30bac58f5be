"""Lark grammars on the byte automaton: terminals, ignored text and indentation."""
