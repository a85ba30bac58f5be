"""The fields of a JSON answer."""

import json

from rich.text import Text

from gramdec.values.fields import Field

from ..formatting import bar, cell, one_line, percent, plain
from ..theme import AMBER, BLUE, GREEN, QUIET, RED, VIOLET
from ..widgets.item_list import ItemList

_BAR = 8


class FieldsPane(ItemList[tuple[str, Field]]):
    """A row for each: how sure the model was, the JSON pointer, the value and a quote's place."""

    def __init__(self) -> None:
        super().__init__("Fields")
        self.border_subtitle = "confidence ranks answers, and is not calibrated"

    def describe(self, item: tuple[str, Field], width: int) -> Text:
        pointer, field = item
        sure = field.confidence or 0.0
        colour = GREEN if sure >= 0.8 else AMBER if sure >= 0.4 else RED
        notes = Text.assemble(
            (" cut short" * field.closed, VIOLET),
            (f" quote at {field.source[0]:,}–{field.source[1]:,}" if field.source else "", QUIET),
        )
        longest = max(len(other) for other, _ in self.items[:200])
        text = Text.assemble(
            (f"{percent(sure):>4} {bar(sure, _BAR)} ", colour),
            cell(plain(pointer or "/", BLUE), min(longest + 1, width // 3)),
            " ",
        )
        value = one_line(json.dumps(field.value, ensure_ascii=False, default=str))
        return text + cell(value, width - text.cell_len - notes.cell_len) + notes
