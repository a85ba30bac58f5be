"""Import this from `gramdec.syntax.lark`."""

from gramdec.syntax.lark import Terminal

__all__ = ["Terminal"]
