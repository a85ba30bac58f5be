"""Values as the panes spell them. Foreign text is shown only through here."""

from rich.cells import cell_len
from rich.text import Text
from textual.content import Content

from gramdec.text import printable

from .theme import FAINT

DOT = Text.assemble((" · ", FAINT))

_EIGHTHS = " ▏▎▍▌▋▊▉"


def plain(text: str, style: str = "") -> Text:
    """One line, with no markup and no escapes."""
    return Text(printable(text), style)


def lines_of(text: str, style: str = "") -> list[Text]:
    """The same for a text of several lines."""
    return [plain(line.expandtabs(4), style) for line in text.split("\n")]


def one_line(text: str, style: str = "") -> Text:
    """The start of any text, as a row of a list."""
    return plain(text[:400].replace("\n", "↵"), style) if text else Text("(empty)", FAINT)


def label(text: str) -> Content:
    """The same for a border, where Textual would read a `str` as markup."""
    return Content(printable(text))


def defused(text: str, keep: str = "") -> str:
    """Like `printable`, but one character for one, so that offsets still hold."""
    if text.isprintable():
        return text
    return "".join(c if printable(c, keep) == c else "�" for c in text)


def literal(piece: str) -> str:
    """A token in quotes, so that its spaces show."""
    quote = "'" if '"' in piece and "'" not in piece else '"'
    return quote + printable(piece) + quote


def percent(probability: float) -> str:
    if probability >= 0.0995:
        return f"{min(probability, 1):.0%}"
    return f"{probability:.1%}" if probability >= 0.0005 or not probability else "<.1%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def bar(share: float, width: int) -> str:
    whole, part = divmod(max(round(min(share, 1) * width * 8), 1), 8)
    return ("█" * whole + _EIGHTHS[part]).rstrip().ljust(width)


def cell(text: Text, width: int) -> Text:
    """Cut or padded to a column's width. The padding has no style."""
    text = Text.assemble(text)
    text.truncate(max(width, 0), overflow="ellipsis", pad=True)
    return text


def wrapped(line: str, width: int) -> list[str]:
    """Broken at spaces where there are any. Unlike Rich's wrapping, it drops no character."""
    parts, start = [], 0
    while start < len(line):
        part = line[start : start + max(width, 1)]
        while len(part) > 1 and cell_len(part) > width:
            part = part[:-1]
        if start + len(part) < len(line):
            part = part[: part.rfind(" ") + 1 or None]
        parts.append(part)
        start += len(part)
    return parts
