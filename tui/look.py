"""Colours, marks and wording that the panes share. Foreign text is shown only through here."""

from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text
from textual.content import Content
from textual.theme import Theme

from gramdec.decode.detail import Origin
from gramdec.text import printable

PLAIN = "#d7dce8"
QUIET = "#8690ab"
FAINT = "#566079"
BLUE = "#7aa2f7"
CYAN = "#6fd3e8"
GREEN = "#98d482"
AMBER = "#f2b661"
RED = "#f7768e"
VIOLET = "#c3a0f7"
SHADED = "on #232838"
SELECTED = "on #2c3757"

THEME = Theme(
    name="gramdec",
    primary=BLUE,
    secondary=QUIET,
    accent=AMBER,
    warning=AMBER,
    error=RED,
    success=GREEN,
    foreground=PLAIN,
    background="#14161f",
    surface="#1c202d",
    panel="#39415a",
    variables={"footer-background": "#1c202d", "footer-key-foreground": BLUE},
)


@dataclass(frozen=True)
class Look:
    """The mark and the type style tell the kinds apart where there is no colour."""

    mark: str
    style: str
    name: str
    meaning: str


LOOKS: dict[Origin, Look] = {
    "own": Look("", PLAIN, "own", "the model's own choice"),
    "masked": Look("▸", f"bold underline {AMBER}", "masked", "taken after a rejection"),
    "drafted": Look("»", f"italic {CYAN}", "drafted", "fed ahead, and the model agreed"),
    "closing": Look("◂", f"bold {VIOLET}", "closing", "put in to finish within the budget"),
    "thinking": Look("∴", f"italic {QUIET}", "thinking", "thought, free of the grammar"),
    "picked": Look("◆", f"bold {GREEN}", "picked", "picked by you"),
    "stray": Look("×", f"underline {RED}", "stray", "outside the grammar, under observe"),
}


def plain(text: str, style: str = "") -> Text:
    """One line, with no markup and no escapes."""
    return Text(printable(text), style)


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
