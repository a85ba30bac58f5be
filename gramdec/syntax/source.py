"""A grammar's text, and errors that point into it."""

from dataclasses import dataclass
from pathlib import Path

from gramdec import limits
from gramdec.errors import GrammarError, LimitError
from gramdec.text import NOT_UNICODE, decoded, excerpt, line_and_column, unix_lines


@dataclass(frozen=True)
class Source:
    text: str
    file: str | None = None

    def plain(self) -> "Source":
        """With Unix line ends, and without a byte order mark."""
        return Source(unix_lines(self.text.removeprefix("\ufeff")), self.file)

    def error(
        self, message: str, offset: int, kind: type[GrammarError] = GrammarError
    ) -> GrammarError:
        line, column = line_and_column(self.text, offset)
        caret = excerpt(self.text, offset)
        return kind(message, file=self.file, line=line, column=column, excerpt=caret)

    def warning(self, message: str, offset: int) -> str:
        return str(self.error(message, offset)).partition("\n")[0]

    def check_size(self) -> None:
        if len(self.text) > limits.GRAMMAR_CHARACTERS:
            message = f"longer than {limits.GRAMMAR_CHARACTERS:,} characters"
            raise LimitError(f"{message} (limit GRAMMAR_CHARACTERS)", file=self.file)


def read_source(path: Path) -> Source:
    """The same text whatever the file's Unicode encoding and line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise GrammarError(f"cannot read it: {error.strerror}", file=str(path)) from None
    if len(data) > limits.FILE_BYTES:
        message = f"larger than {limits.FILE_BYTES:,} bytes (limit FILE_BYTES)"
        raise LimitError(message, file=str(path))
    text, is_whole = decoded(data)
    source = Source(text, str(path))
    if not is_whole:
        raise source.error(NOT_UNICODE, len(text))
    return source
