"""The saved examples, green where the grammar treats them as it should."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from gramdec.doctor import Example
from gramdec.errors import GramdecError
from gramdec.pda.texts.explain import Verdict

from ..formatting import label, one_line
from ..state.workbench import Workbench
from ..theme import GREEN, QUIET, RED
from ..widgets.item_list import ItemList


class ExamplesPane(ItemList[Example]):
    """Its keys change the examples' file at once."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "add", "add", tooltip="Add an example"),
        Binding("enter", "edit", "edit", tooltip="Edit the example"),
        Binding("v", "flip", "valid/not", tooltip="Switch whether the example should match"),
        Binding("d,delete", "remove", "delete", tooltip="Delete the example"),
        Binding("u", "restore", "undelete", tooltip="Bring back a deleted example"),
    ]

    class Opened(Message):
        """The user wants to type this example, or with None a new one."""

        def __init__(self, example: Example | None) -> None:
            super().__init__()
            self.example = example

    def __init__(self, workbench: Workbench) -> None:
        super().__init__("Examples")
        self._workbench = workbench

    def draw(self) -> None:
        file = self._workbench.example_file
        self.set_items(file.examples, file.problem or "None yet. Tab here and press a to add one.")
        outcomes = [self._passes(example) for example in file.examples]
        parts = [f"{outcomes.count(True):,} of {len(outcomes):,} pass"] * bool(outcomes)
        parts = ["not checked"] if None in outcomes else parts
        self.border_subtitle = label(" · ".join(parts + ["unsaved"] * file.is_unsaved))

    def describe(self, item: Example, width: int) -> Text:
        marks = {True: ("✓", GREEN), False: ("✗", RED), None: ("·", QUIET)}
        mark, colour = marks[self._passes(item)]
        wanted = "" if item.valid else "not "
        return Text.assemble(
            (f"{mark} ", colour), (wanted, f"italic {QUIET}"), one_line(item.text, colour)
        )

    def action_add(self) -> None:
        self.post_message(self.Opened(None))

    def action_edit(self) -> None:
        self.post_message(self.Opened(self.highlighted))

    def action_flip(self) -> None:
        if example := self.highlighted:
            self.put(replace(example, valid=not example.valid))

    def action_remove(self) -> None:
        if example := self.highlighted:
            self._change(lambda: self._workbench.example_file.remove(example))

    def action_restore(self) -> None:
        self._change(self._workbench.example_file.restore)

    def put(self, example: Example) -> None:
        self._change(lambda: self._workbench.example_file.put(example))

    def _change(self, change: Callable[[], int | None]) -> None:
        """`change` may give the place to highlight."""
        try:
            index = change()
        except GramdecError as error:
            self.notify(str(error), severity="error", markup=False)
            return
        self.index = self.index if index is None else index
        self._workbench.changed()

    def _passes(self, example: Example) -> bool | None:
        verdict = self._workbench.verdicts.get(example.text)
        if not isinstance(verdict, Verdict):
            return None
        return (verdict.status == "complete") == example.valid
