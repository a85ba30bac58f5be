"""The questions that keep a grammar's edits from being lost. Each must be awaited in a worker."""

from typing import Any

from textual.app import App

from ..state.workbench import Workbench
from .save import SaveDialog
from .unsaved import UnsavedDialog


async def save_grammar(app: App[Any], workbench: Workbench) -> bool:
    """Whether it was saved."""
    diagnosis = workbench.diagnosis
    path = workbench.file.suggested_path(diagnosis.format if diagnosis else None)
    return bool(await app.push_screen_wait(SaveDialog("grammar", path, workbench.save)))


async def may_drop_edits(app: App[Any], workbench: Workbench, doing: str) -> bool:
    """Whether nothing is unsaved any more, or the user gives it up."""
    while unsaved := workbench.unsaved:
        question = f"{doing} would drop your changes to {unsaved}."
        answer = await app.push_screen_wait(UnsavedDialog(question))
        if answer != "save" or not await save_grammar(app, workbench):
            return answer == "discard"
    return True
