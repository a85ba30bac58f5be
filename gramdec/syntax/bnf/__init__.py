"""The dialects whose grammars are plain sets of rules: EBNF in two notations, GBNF and ABNF."""
