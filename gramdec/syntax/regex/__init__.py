"""Regular expressions as rule trees, in Python's syntax or ECMA-262's."""

from gramdec.syntax.regex.ecma import read_ecma
from gramdec.syntax.regex.reader import read_regex

__all__ = ["read_ecma", "read_regex"]
