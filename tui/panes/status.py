"""Two lines on top: what is being run, and how it stands at the selected step."""

import time

from rich.text import Text
from textual.widget import Widget

from gramdec.decode.detail import Detail, Setup

from ..look import AMBER, BLUE, FAINT, GREEN, QUIET, RED, VIOLET, cell, percent, plain
from ..player import Player

_SPINNER = "◐◓◑◒"
_FINISH_COLOURS = {"complete": GREEN, "closed": VIOLET}
_DOT = Text.assemble((" · ", FAINT))


class StatusBar(Widget):
    DEFAULT_CSS = "StatusBar { height: 2; padding: 0 1; background: $surface; }"

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._busy_since: float | None = None

    def on_mount(self) -> None:
        self.set_interval(0.25, lambda: self._player.activity and self.refresh())

    def render(self) -> Text:
        player, width = self._player, self.size.width
        settings = _settings(player.setup)
        asked = Text.assemble(("gramdec ", f"bold {BLUE}"), plain(player.setup.prompt[:width]))
        state = self._state()
        if player.steps:
            figures = _figures(player.steps[: player.cursor + 1], len(player.steps))
            state = _DOT.join([state, *figures])
        # Where the terminal is narrow the figures matter most, then the prompt.
        if state.cell_len + settings.cell_len < width:
            state = cell(state, width - settings.cell_len) + settings
        return Text("\n").join([cell(asked, width), cell(state, width)])

    def _state(self) -> Text:
        player, step = self._player, self._player.selected
        if player.activity:
            self._busy_since = self._busy_since or time.monotonic()
            waited = time.monotonic() - self._busy_since
            spinner = _SPINNER[int(waited * 4) % len(_SPINNER)]
            return plain(f"{spinner} {player.activity} ({waited:.0f} s)", AMBER)
        self._busy_since = None
        if step and step.finish_reason:
            colour = _FINISH_COLOURS.get(step.finish_reason, RED)
            return Text(f"■ {step.finish_reason}", f"bold {colour}")
        if player.is_moving:
            return Text("▶ running", f"bold {GREEN}")
        return Text("‖ paused" if step else "○ ready", f"bold {AMBER}")


def _figures(so_far: list[Detail], total: int) -> list[Text]:
    seconds = sum(step.seconds for step in so_far)
    checked = [step.fast_path for step in so_far if step.legal_count is not None]
    figures = [Text.assemble(("step ", QUIET), f"{len(so_far):,}/{total:,}")]
    if seconds:
        figures.append(Text.assemble(f"{len(so_far) / seconds:,.1f}", (" tokens/s", QUIET)))
    if checked:
        figures.append(Text.assemble(("fast path ", QUIET), percent(sum(checked) / len(checked))))
    return figures


def _settings(setup: Setup) -> Text:
    options = setup.options
    parts = [setup.model.rstrip("/").rpartition("/")[2], options.strategy]
    parts += [f"temp {options.temp:g}" if options.temp else "greedy"]
    parts += [f"seed {options.seed}"] * bool(options.temp and options.seed is not None)
    return _DOT.join(plain(part, QUIET) for part in parts)
