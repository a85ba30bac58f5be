"""The errors and the warning that gramdec raises. Their text is safe to print."""

from gramdec.text import printable


class GramdecError(Exception):
    """A mistake in the call, a file or a model."""

    def __str__(self) -> str:
        return printable(super().__str__(), keep="\n")


class GrammarError(GramdecError):
    """A wrong grammar or schema. A text has `line` and `column`; a schema has `pointer`."""

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        pointer: str | None = None,
        excerpt: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.pointer = pointer
        self.excerpt = excerpt

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        if self.pointer is not None:
            place = f"{place}: #{self.pointer}" if place else f"#{self.pointer}"
        headline = printable(f"{place}: {self.message}" if place else self.message)
        return f"{headline}\n{self.excerpt}" if self.excerpt else headline


class UnsupportedError(GrammarError):
    """A feature that cannot be enforced. The message names it."""


class LimitError(GrammarError):
    """Input past a documented limit. The message names it."""


class GrammarWarning(UserWarning):
    """A grammar that works, but perhaps not as its author meant."""
