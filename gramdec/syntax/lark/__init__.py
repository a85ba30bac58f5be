"""Lark's dialect, with llguidance's additions."""

from gramdec.syntax.lark.files import File, read_definitions
from gramdec.syntax.lark.rules import DEDENT, INDENT, NEWLINE, LarkGrammar
from gramdec.syntax.lark.terminals import Terminal

__all__ = ["DEDENT", "INDENT", "NEWLINE", "File", "LarkGrammar", "Terminal", "read_definitions"]
