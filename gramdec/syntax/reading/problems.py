"""Gathers a grammar's errors and warnings, so that one reading reports them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from gramdec.errors import GrammarError, LimitError

MOST_ERRORS = 50
_MOST_WARNINGS = 20


class Problems:
    """The first error in the text is the one raised, and the others are its cause."""

    def __init__(self) -> None:
        self.errors: dict[str, GrammarError] = {}
        self.warnings: list[str] = []

    def add(self, error: GrammarError) -> None:
        """Reading stops at a limit, and once there are errors enough."""
        for each in every_error(error):
            self.errors.setdefault(str(each), each)
        if isinstance(error, LimitError) or len(self.errors) >= MOST_ERRORS:
            self.raise_any()

    def warn(self, warning: str) -> None:
        if self.wants_warnings and warning not in self.warnings:
            self.warnings.append(warning)

    @property
    def wants_warnings(self) -> bool:
        return len(self.warnings) < _MOST_WARNINGS

    @contextmanager
    def noting(self) -> Iterator[None]:
        """An error leaves the block, and reading goes on after it."""
        try:
            yield
        except GrammarError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self.errors:
            first, *others = sorted(self.errors.values(), key=_place)
            raise first from ExceptionGroup("further errors", others) if others else None


def every_error(error: GrammarError) -> list[GrammarError]:
    """The error that was raised, and those found beside it."""
    others = error.__cause__.exceptions if isinstance(error.__cause__, ExceptionGroup) else ()
    return [error, *(other for other in others if isinstance(other, GrammarError))]


def _place(error: GrammarError) -> tuple[bool, str, int, int]:
    return error.line is None, error.file or "", error.line or 0, error.column or 0
