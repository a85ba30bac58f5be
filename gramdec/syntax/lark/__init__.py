"""Lark's dialect, with llguidance's additions."""

from gramdec.syntax.lark.rules import DEDENT, INDENT, NEWLINE, LarkGrammar, read_lark
from gramdec.syntax.lark.terminals import Terminal

__all__ = ["DEDENT", "INDENT", "NEWLINE", "LarkGrammar", "Terminal", "read_lark"]
