"""The bottom line: the keys that work here."""

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

# These stay at the right however narrow the terminal is.
_PINNED = ("question_mark", "f1", "q", "escape")


class KeyBar(Widget):
    """Unlike Textual's footer it leaves out whole keys, the last first, rather than scroll."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; padding: 0 1; background: $surface; }"
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda screen: self.refresh())

    def render(self) -> Content:
        left: list[Content] = []
        right: list[Content] = []
        for binding in self._shown_bindings():
            key = self.app.get_key_display(binding)
            hint = Content.assemble((key, "bold $primary"), f" {binding.description}")
            hint = hint.stylize(Style.from_meta({"key": binding.key}))
            (right if binding.key in _PINNED else left).append(hint)
        gap = Content("  ")
        pinned = gap.join(right)
        room = self.size.width - pinned.cell_length
        while left and gap.join(left).cell_length + gap.cell_length > room:
            left.pop()
        return gap.join(left).truncate(room, pad=True) + pinned

    def _shown_bindings(self) -> list[Binding]:
        """The focused widget's, then the screen's, as they are declared; one key an action."""
        active = {active.binding for active in self.screen.active_bindings.values()}
        owners = [type(node) for node in (self.screen.focused, self.screen) if node]
        shown: dict[str, Binding] = {}
        for binding in Binding.make_bindings(b for owner in owners for b in owner.BINDINGS):
            if binding.show and binding in active:
                shown.setdefault(binding.action, binding)
        return list(shown.values())

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
