"""Where the parser stands: its open rules, and what may come next."""

from collections.abc import Iterable

from rich.text import Text

from gramdec.engine.trace.records import Parse

from ..formatting import cell, label, plain
from ..theme import BLUE, CYAN, FAINT, GREEN, PLAIN, QUIET
from ..widgets.rows import Rows


class OpenRulesPane(Rows):
    """The parse stack: a tree where there is room, and a trail where there is not."""

    def __init__(self) -> None:
        super().__init__("Open rules", "Where the text stands in the grammar.")
        self._parse: Parse | None = None
        self._lines: list[Text] = []

    def show(self, parse: Parse | None) -> None:
        if parse is not self._parse:
            self._parse = parse
            self.arrange_rows()

    def arrange_rows(self) -> None:
        parse, self._lines = self._parse, []
        self.border_subtitle = label(_summary(parse) if parse else "")
        if parse is None:
            self.set_rows(0)
            return
        items = [plain(item, GREEN if item[:1] in "\"'" else CYAN) for item in parse.expected]
        items[:-1] = [Text.assemble(item, (",", FAINT)) for item in items[:-1]]
        expected = self._flow([Text("next", f"bold {QUIET}"), *(items or [Text("nothing")])])
        hidden = parse.depth - len(parse.stack)
        names = [plain(name, PLAIN) for name in parse.stack]
        for innermost in names[-1:]:
            innermost.stylize(f"bold {BLUE}")
        names = [Text(f"… {hidden:,} more", QUIET)] * (hidden > 0) + names
        if len(names) + len(expected) < self.size.height:
            branches = ("" if not n else " " * (n - 1) + "└ " for n in range(len(names)))
            stack = [Text.assemble((b, FAINT), n) for b, n in zip(branches, names, strict=True)]
            stack = [*(cell(line, self.room) for line in stack), Text()]
        else:
            stack = self._flow(names[:1] + [Text.assemble(("› ", FAINT), n) for n in names[1:]])
        self._lines = stack + expected
        self.set_rows(len(self._lines), max(len(stack) - 1, 0), len(self._lines) - 1)

    def row(self, number: int) -> Text:
        return self._lines[number]

    def _flow(self, items: Iterable[Text]) -> list[Text]:
        """Wraps between items, never inside one."""
        lines: list[Text] = []
        for item in items:
            if lines and lines[-1].cell_len + 1 + item.cell_len <= self.room:
                lines[-1].append(" ").append(item)
            else:
                lines.append(Text.assemble(cell(item, min(item.cell_len, self.room))))
        return lines


def _summary(parse: Parse) -> str:
    several = f"deepest of {parse.live_parses:,} parses · " * (parse.live_parses > 1)
    return f"{several}depth {parse.depth:,}"
