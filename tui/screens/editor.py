"""The screen for writing the grammar, with its examples, samples and parse tree beside it."""

from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from gramdec.doctor import Finding
from gramdec.errors import GramdecError

from ..dialogs.edits import may_drop_edits, save_grammar
from ..formatting import label
from ..highlighting import finding_marks, place_of, syntax_colours
from ..panes.doctor import DoctorPane
from ..panes.examples import ExamplesPane
from ..panes.samples import SamplesPane
from ..panes.tree import TreePane
from ..state.external_editor import edit_outside
from ..state.files import explain_failure
from ..state.session import Session
from ..widgets.item_list import Highlighted
from ..widgets.key_bar import KeyBar
from ..widgets.notices import Notices
from ..widgets.setting_field import SettingField
from ..widgets.text_box import TextBox
from .base import BACK, SessionScreen
from .try_text import TryText

_PLACEHOLDER = """\
Write rules in any dialect, such as

root = "Hello, " name "!" .
name = "Ada" | "Grace" .

or a JSON Schema, or a regex."""


class Editor(SessionScreen):
    """It stays installed, so that the cursor and the undo history outlive a visit."""

    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "run", "run", tooltip="Run the model with these edits"),
        Binding("ctrl+s", "save", "save", tooltip="Save the grammar, under this name or another"),
        Binding("tab", "app.focus_next", "pane"),
        Binding("ctrl+t", "app.open('try')", "try", tooltip="Try a text against the grammar"),
        Binding("ctrl+g", "edit_outside", "$EDITOR", tooltip="Edit the grammar in $EDITOR"),
        Binding("ctrl+o", "app.open('settings')", "settings", tooltip="Change the settings"),
        Binding("ctrl+n", "next_finding", "next error", tooltip="Go to the next error or warning"),
        Binding("ctrl+l", "reload", "reload", tooltip="Load the grammar from its file again"),
        Binding("f1", "app.help", "help"),
        BACK,
    ]
    DEFAULT_CSS = """
    Editor #prompt { height: 3; }
    Editor.-tall #prompt { height: 5; }
    Editor #writing { width: 3fr; }
    Editor #trying { width: 2fr; }
    Editor #grammar, Editor #trying > * { height: 1fr; }
    Editor.-tall #trying > TreePane { height: 2fr; }
    Editor #sampling { height: 1; padding-left: 1; }
    Editor SettingField { width: 25; padding-right: 1; }
    Editor SettingField:first-child { width: 21; }
    Editor SettingField:even { width: 15; }
    Editor SettingField:last-child { width: 18; }
    Editor Select > SelectOverlay { offset-y: -4; }
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._workbench = workbench = session.workbench
        self._replacements = workbench.file.replacements
        self._prompt = TextBox("Prompt", session.settings.values["prompt"], id="prompt")
        self._box = TextBox("Grammar", workbench.grammar.text, id="grammar", numbered=True)
        self._box.placeholder = _PLACEHOLDER
        self._examples, self._samples = ExamplesPane(workbench), SamplesPane(workbench)
        self._has_chosen_samples = False
        self._wants_first_error = False

    def compose(self) -> ComposeResult:
        yield self._prompt
        yield Notices()
        with Horizontal():
            yield Vertical(self._box, DoctorPane(), id="writing")
            yield Vertical(self._examples, self._samples, TreePane(), id="trying")
        names = "temp", "seed", "strategy", "max_tokens"
        yield Horizontal(*(SettingField(self.session, name) for name in names), id="sampling")
        yield KeyBar()

    def on_screen_resume(self) -> None:
        if (prompt := self.session.settings.values["prompt"]) != self._prompt.value:
            self._prompt.set_value(prompt)
        self._workbench.keep_sampling(prompt)
        for field in self.query(SettingField):
            field.load()

    def start_at(self, place: str) -> None:
        """`place` is "prompt", "grammar", or "error" for the grammar's first."""
        self.set_focus(self._prompt if place == "prompt" else self._box)
        self._wants_first_error = place == "error"
        self.draw()

    def draw(self) -> None:
        workbench, file = self._workbench, self._workbench.file
        if self._replacements != file.replacements:
            self._replacements = file.replacements
            if self._box.value != file.grammar.text:
                self._box.set_value(file.grammar.text)
        self._box.border_subtitle = label(file.name + " · unsaved" * file.is_unsaved)
        self._box.style_lines(
            syntax_colours(file.grammar), finding_marks(self._findings, file.grammar)
        )
        way_out = " Ctrl-L loads it; Ctrl-S saves yours." * file.is_edited
        conflict = file.conflict and file.conflict + way_out
        self.query_one(Notices).show([self.session.settings.problem], [conflict])
        self.query_one(DoctorPane).show(workbench)
        self._examples.draw()
        self._samples.draw()
        self._draw_tree()
        if self._wants_first_error and workbench.is_diagnosed:
            self._wants_first_error = False
            if workbench.diagnosis and workbench.diagnosis.errors:
                self._go_to(workbench.diagnosis.errors[0])

    @property
    def _findings(self) -> tuple[Finding, ...]:
        """None of an older text, whose places may have moved."""
        diagnosis = self._workbench.diagnosis
        return diagnosis.findings if diagnosis and self._workbench.is_diagnosed else ()

    def _draw_tree(self) -> None:
        example = None if self._has_chosen_samples else self._examples.highlighted
        if self.is_active:
            self._workbench.select(example.text if example else self._samples.highlighted)
        tree = self.query_one(TreePane)
        tree.border_title = f"Parse tree of the {'example' if example else 'sample'}"
        tree.show_reading(self._workbench.reading)

    @on(TextBox.Changed, "#grammar")
    def _grammar_edited(self) -> None:
        if self._replacements == self._workbench.file.replacements:
            self._workbench.edit(self._box.value)

    @on(TextBox.Changed, "#prompt")
    def _prompt_edited(self) -> None:
        self.session.settings.values["prompt"] = self._prompt.value
        self._workbench.keep_sampling(self._prompt.value)

    @on(Highlighted)
    def _text_highlighted(self, event: Highlighted) -> None:
        self._has_chosen_samples = event.pane is self._samples
        self._draw_tree()

    @on(ExamplesPane.Opened)
    async def _open_example(self, event: ExamplesPane.Opened) -> None:
        await self.app.push_screen(TryText(self.session, event.example, is_for_example=True))

    @on(SamplesPane.Kept)
    def _keep_sample(self, event: SamplesPane.Kept) -> None:
        self._examples.put(event.example)

    @on(DoctorPane.Chosen)
    def _finding_chosen(self, event: DoctorPane.Chosen) -> None:
        self._go_to(event.finding)

    @work(exclusive=True, group="run")
    async def action_run(self) -> None:
        if self.session.settings.problem:
            return  # It stands on the screen.
        try:
            await self._workbench.compile(self._workbench.grammar)
        except GramdecError:
            self.start_at("error")
            return
        if self.start_run() and self.is_active:
            self.app.pop_screen()

    @work(exclusive=True, group="files")
    async def action_save(self) -> None:
        await save_grammar(self.app, self._workbench)

    @work(exclusive=True, group="files")
    async def action_reload(self) -> None:
        file = self._workbench.file
        if file.path is None:
            self.refuse("This grammar has no file of yours yet. Ctrl-S saves it to one.")
        elif not file.is_edited or await may_drop_edits(self.app, self._workbench, "Reloading"):
            self._workbench.reload()

    def action_edit_outside(self) -> None:
        diagnosis, problem = self._workbench.diagnosis, ""
        try:
            with self.app.suspend():
                try:  # Textual would not take the terminal back after an exception.
                    edit_outside(self._workbench.file, diagnosis.format if diagnosis else None)
                except (GramdecError, OSError, UnicodeError) as error:
                    problem = explain_failure(error)
                except KeyboardInterrupt:
                    problem = "The editor was interrupted."
        except SuspendNotSupported:
            problem = "This terminal cannot be handed to another program."
        if problem:
            self.refuse(problem)
        self._workbench.changed()

    def action_next_finding(self) -> None:
        grammar, cursor = self._workbench.grammar, self._box.cursor_location
        places = {place: f for f in reversed(self._findings) if (place := place_of(f, grammar))}
        if places:
            self._go_to(places[min((p for p in places if p > cursor), default=min(places))])

    def _go_to(self, finding: Finding) -> None:
        self.set_focus(self._box)
        self.query_one(DoctorPane).bring_into_view(finding)
        if place := place_of(finding, self._workbench.grammar):
            self._box.move_cursor(self._box.clamp_visitable(place), center=True)
