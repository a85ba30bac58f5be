"""Random texts of the grammar as it is now."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from gramdec.doctor import Example

from ..formatting import one_line
from ..state.workbench import Workbench
from ..widgets.item_list import ItemList


class SamplesPane(ItemList[str]):
    """A sample that looks wrong shows where the grammar allows too much."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "redraw", "more", tooltip="Draw other samples"),
        Binding("a", "keep(True)", "keep", tooltip="Keep the sample as an example"),
        Binding("x", "keep(False)", "keep as wrong", tooltip="Keep it as one that must not match"),
    ]

    class Kept(Message):
        """The user wants a sample among the examples."""

        def __init__(self, example: Example) -> None:
            super().__init__()
            self.example = example

    def __init__(self, workbench: Workbench) -> None:
        super().__init__("Samples")
        self._workbench = workbench

    def draw(self) -> None:
        samples = self._workbench.samples
        if isinstance(samples, str):
            self.set_items([], samples)
        else:
            self.set_items(samples, "They come when the grammar has no errors.")

    def describe(self, item: str, width: int) -> Text:
        return one_line(item)

    def action_redraw(self) -> None:
        self._workbench.draw_other_samples()

    def action_keep(self, valid: bool) -> None:
        if (text := self.highlighted) is not None:
            self.post_message(self.Kept(Example(text, valid)))
