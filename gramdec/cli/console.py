"""What commands write: results to standard output, all else to standard error, and only as text."""

import os
import signal
import sys
from collections.abc import Sequence

from gramdec.pda.texts.explain import Verdict
from gramdec.text import excerpt, printable

EXIT_CODES = {"complete": 0, "closed": 0, "left_grammar": 1, "length": 3, "dead_end": 3}
WRONG_CALL = 2

_MOST_LISTED = 12


def write(text: str) -> None:
    """Byte for byte into a file or a pipe. A terminal gets control characters spelled out."""
    if sys.stdout.isatty():
        text = printable(text, keep="\n\t")
    try:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has had enough. Python would otherwise complain while it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)


def say(message: str) -> None:
    status("")
    print(printable(message, keep="\n"), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


class _StatusLine:
    """One line of progress on a terminal, replaced by whatever is said next."""

    def __init__(self) -> None:
        self._is_shown = False

    def __call__(self, message: str) -> None:
        if sys.stderr.isatty() and (message or self._is_shown):
            self._is_shown = True  # Ctrl-C may come between any two lines.
            print(f"\r\x1b[K{printable(message)}", end="", file=sys.stderr, flush=True)
            self._is_shown = bool(message)


status = _StatusLine()


def explain_verdict(name: str, text: str, verdict: Verdict) -> str:
    """`verdict.offset` must index `text`."""
    found = text[verdict.offset : verdict.offset + 1]
    problem = f"unexpected {found!r}" if verdict.status == "rejected" else "the text ends too early"
    lines = [
        printable(f"{name}:{verdict.line}:{verdict.column}: {problem}"),
        excerpt(text, verdict.offset),
    ]
    if verdict.stack:
        stack = verdict.stack
        shown = stack if len(stack) <= _MOST_LISTED else (*stack[:3], "…", *stack[-8:])
        lines.append(printable(f"  inside:   {' > '.join(shown)}"))
    lines.append(f"  expected: {_listed(verdict.expected)}")
    return "\n".join(lines)


def _listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        return f"{', '.join(items[:_MOST_LISTED])} or {len(items) - _MOST_LISTED} more"
    return " or ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or "nothing"
