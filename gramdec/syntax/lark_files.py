"""Import these from `gramdec.syntax.lark`."""

from gramdec.syntax.lark import File, read_definitions

__all__ = ["File", "read_definitions"]
