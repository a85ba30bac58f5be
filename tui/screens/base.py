"""What all the full screens have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.binding import Binding
from textual.screen import Screen

from gramdec.errors import GramdecError
from gramdec.text import printable

from ..state.run import Run
from ..state.session import Session

BACK = Binding("escape", "app.pop_screen", "back")


class SessionScreen(Screen[None]):
    """It keeps nothing of the session: `draw` reads it afresh, so no message outlives its cause."""

    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def draw(self) -> None:
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        self.draw()

    def refuse(self, reason: str) -> None:
        """Say why a key did nothing."""
        self.notify(printable(reason, keep="\n"), severity="warning", markup=False)

    def start_run(self) -> bool:
        """Run the model with everything as last edited, or say why not."""
        with self.refusing():
            self.session.start()
            return True
        return False

    def show_run(self, run: Run) -> None:
        """Close every screen down to the main one, which then shows this run."""
        self.session.show(run)
        self.app.screen_stack[0].pop_until_active()

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Turns an error into a refusal."""
        try:
            yield
        except GramdecError as error:
            self.refuse(str(error))
