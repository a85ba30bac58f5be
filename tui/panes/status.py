"""Two lines on top: what is being run, and how it stands at the selected step."""

import time

from rich.text import Text
from textual.widget import Widget

from gramdec.engine.options import checked
from gramdec.engine.trace.records import Detail, Setup

from ..formatting import DOT, cell, percent, plain
from ..state.run import Run
from ..state.session import Session
from ..theme import AMBER, BLUE, GREEN, QUIET, RED, VIOLET

_SPINNER = "◐◓◑◒"
_ENDINGS = {
    "complete": ("complete", GREEN),
    "closed": ("closed at the limit", VIOLET),
    "length": ("cut off at the limit", RED),
    "dead_end": ("dead end", RED),
    "left_grammar": ("left the grammar", RED),
}


class StatusBar(Widget):
    """The prompt, the run's state and figures, and the model if there is room."""

    DEFAULT_CSS = "StatusBar { height: 2; padding: 0 1; background: $surface; }"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._busy_since: float | None = None

    def on_mount(self) -> None:
        self.set_interval(0.25, lambda: self._session.run.activity and self.refresh())

    def render(self) -> Text:
        session, run, width = self._session, self._session.run, self.size.width
        is_planned = run.is_empty and not run.is_moving and not session.settings.problem
        setup = session.next_setup() if is_planned else run.setup
        asked = Text.assemble(("gramdec ", f"bold {BLUE}"), plain(setup.prompt[:width]))
        if len(session.runs) > 1:
            number = Text(f" run {session.number_of(run)} of {len(session.runs)}", f"bold {BLUE}")
            asked = cell(asked, width - number.cell_len) + number
        state = self._busy(run.activity) or describe_state(run, run.selected, session.failure())
        if run.steps:
            state = DOT.join([state, *_figures(run.steps[: run.cursor + 1], len(run.steps))])
        # Where the terminal is narrow the figures matter most.
        settings = describe_setup(setup)
        if state.cell_len + settings.cell_len < width:
            state = cell(state, width - settings.cell_len) + settings
        return Text("\n").join([cell(asked, width), cell(state, width)])

    def _busy(self, activity: str) -> Text | None:
        if not activity:
            self._busy_since = None
            return None
        self._busy_since = self._busy_since or time.monotonic()
        waited = time.monotonic() - self._busy_since
        spinner = _SPINNER[int(waited * 4) % len(_SPINNER)]
        return plain(f"{spinner} {activity} ({waited:.0f} s)", AMBER)


def describe_state(run: Run, step: Detail | None, failure: str = "") -> Text:
    if step and step.finish_reason:
        words, colour = _ENDINGS[step.finish_reason]
        return Text(f"■ {words}", f"bold {colour}")
    if failure:
        return Text("✗ failed", f"bold {RED}")
    if run.is_moving:
        return Text("▶ running", f"bold {GREEN}")
    return Text("‖ paused" if step else "○ ready", f"bold {AMBER}")


def describe_setup(setup: Setup) -> Text:
    options = checked(setup.options)
    parts = ["unconstrained"] * (options["strategy"] == "observe")
    parts += [f"temperature {options['temp']:g}" if options["temp"] else "greedy"]
    parts += [f"seed {options['seed']}"] * bool(options["temp"] and options["seed"] is not None)
    parts += [setup.model.rstrip("/").rpartition("/")[2] or "no model"]
    return DOT.join(plain(part, QUIET) for part in parts)


def _figures(so_far: list[Detail], total: int) -> list[Text]:
    seconds = sum(step.seconds for step in so_far)
    checked = [step.fast_path for step in so_far if step.legal_count is not None]
    figures = [Text.assemble(("step ", QUIET), f"{len(so_far):,}/{total:,}")]
    if seconds:
        figures.append(Text.assemble(f"{len(so_far) / seconds:,.1f}", (" tokens/s", QUIET)))
    if checked:
        share = percent(sum(checked) / len(checked))
        figures.append(Text.assemble(share, (" needed no mask", QUIET)))
    return figures
