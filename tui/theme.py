"""The dark and the light theme, and the style of each kind of token.

Text is styled with numbered terminal colours, which Textual maps to the theme's as it draws. So
no pane needs to know the theme.
"""

from dataclasses import dataclass

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

from gramdec.engine.trace.records import Origin

_DARK_AND_LIGHT = {
    "background": ("#14161f", "#fbfbfd"),
    "surface": ("#1c202d", "#eceef4"),
    "frame": ("#39415a", "#b9c0d2"),
    "plain": ("#d7dce8", "#232838"),
    "quiet": ("#8690ab", "#565f78"),
    "faint": ("#646f8c", "#838ba1"),
    "blue": ("#7aa2f7", "#2a56c6"),
    "cyan": ("#6fd3e8", "#0a6f85"),
    "green": ("#98d482", "#26712a"),
    "amber": ("#f2b661", "#955a00"),
    "red": ("#f7768e", "#c2223f"),
    "violet": ("#c3a0f7", "#7339c4"),
    "shaded": ("#232838", "#e9ecf4"),
    "selected": ("#2c3757", "#d5e0fa"),
}


def _colour(name: str) -> str:
    return f"color({list(_DARK_AND_LIGHT).index(name)})"


PLAIN, QUIET, FAINT = map(_colour, ("plain", "quiet", "faint"))
BLUE, CYAN, GREEN = map(_colour, ("blue", "cyan", "green"))
AMBER, RED, VIOLET = map(_colour, ("amber", "red", "violet"))
SHADED, SELECTED = (f"on {_colour(name)}" for name in ("shaded", "selected"))


def _colours(is_dark: bool) -> dict[str, str]:
    return {name: dark if is_dark else light for name, (dark, light) in _DARK_AND_LIGHT.items()}


def widget_theme(is_dark: bool) -> Theme:
    colours = _colours(is_dark)
    return Theme(
        name="dark" if is_dark else "light",
        dark=is_dark,
        primary=colours["blue"],
        secondary=colours["quiet"],
        accent=colours["amber"],
        warning=colours["amber"],
        error=colours["red"],
        success=colours["green"],
        foreground=colours["plain"],
        background=colours["background"],
        surface=colours["surface"],
        panel=colours["frame"],
        variables={"input-selection-background": colours["selected"]},
    )


def text_colours(is_dark: bool) -> TerminalTheme:
    rgb = {name: Color.parse(colour).rgb for name, colour in _colours(is_dark).items()}
    numbered = list(rgb.values())
    return TerminalTheme(rgb["background"], rgb["plain"], numbered[:8], numbered[8:])


@dataclass(frozen=True)
class TokenStyle:
    """The mark and the type style tell the kinds of token apart where there is no colour."""

    mark: str
    style: str
    name: str
    meaning: str


TOKEN_STYLES: dict[Origin, TokenStyle] = {
    "own": TokenStyle("", PLAIN, "chosen", "the model's own choice"),
    "masked": TokenStyle("▸", f"bold underline {AMBER}", "corrected", "taken after a rejection"),
    "drafted": TokenStyle("»", f"italic {CYAN}", "drafted", "guessed ahead, and the model agreed"),
    "closing": TokenStyle("◂", f"bold {VIOLET}", "closing", "put in to end within the token limit"),
    "thinking": TokenStyle("∴", f"italic {QUIET}", "thinking", "thought, free of the grammar"),
    "picked": TokenStyle("◆", f"bold {GREEN}", "picked", "picked by you"),
    "stray": TokenStyle("×", RED, "off grammar", "written with no constraint"),
}
