"""The rules, by how much of the model's probability they ruled out."""

from rich.text import Text

from gramdec.engine.trace.records import Loss

from ..formatting import bar, cell, counted, plain
from ..theme import AMBER, BLUE, QUIET
from ..widgets.item_list import ItemList


class LossesPane(ItemList[Loss]):
    """A row for each rule, the worst first."""

    def __init__(self) -> None:
        super().__init__("Probability lost, by rule")
        self.border_subtitle = "summed over steps: 1.00 is one token wholly ruled out"

    def describe(self, item: Loss, width: int) -> Text:
        text = Text.assemble(
            cell(plain(item.rule or "the grammar", BLUE), min(width // 3, 40)),
            f" {item.probability:6.2f}",
            cell(Text(f"  in {counted(len(item.steps), 'step')}", QUIET), 16),
        )
        share = item.probability / max(self.items[0].probability, 1)
        return text.append(bar(share, width - text.cell_len), AMBER)
