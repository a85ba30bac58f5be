"""Rules for what is not plain grammar text: other grammars, tokens, free text and substrings."""
