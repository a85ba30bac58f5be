import asyncio
import contextlib
import threading

import mlx.core as mx
import pytest
from textual.content import Content
from textual.events import Paste
from textual.notifications import Notify

from gramdec.decode.detail import GrammarText, Setup
from gramdec.decode.options import Options
from gramdec.decode.trace import read_trace
from gramdec.grammar import find_source
from gramdec.tui.app import GramdecApp
from gramdec.tui.player import Player
from tests.support import models

PROMPT = "a b c"  # Three tokens, as `Scripted` expects.
RUNNERS_UP = {"[": 19.0, "7": 18.0, "]": 17.0, "Hi": 16.0}


class Hesitant(models.Scripted):
    """Follows its script, with the same runners-up at every step. It waits while `gate` is shut."""

    def __init__(self, script, **keywords):
        super().__init__(script, **keywords)
        self.doubts = mx.zeros(self.width)
        for text, logit in RUNNERS_UP.items():
            self.doubts[models.encode(text)[0]] = logit
        mx.eval(self.doubts)
        self.threads = set()
        self.gate = threading.Event()
        self.gate.set()

    def __call__(self, tokens, cache):
        self.threads.add(threading.current_thread().name)
        self.gate.wait()
        return mx.maximum(super().__call__(tokens, cache), self.doubts)


class User:
    """Presses keys, and reads the screen."""

    def __init__(self, pilot, model, loads, notices):
        self.pilot, self.model, self.loads, self.notices = pilot, model, loads, notices
        self.app, self.player = pilot.app, pilot.app.player
        self.press = pilot.press

    @property
    def text(self):
        return "".join(step.text for step in self.player.steps)

    def screen(self, selector=None):
        rows = self.app.screen._compositor.render_strips()
        if selector:
            x, y, width, height = self.app.screen.query_one(selector).region
            rows = [row.crop(x, x + width) for row in rows[y : y + height]]
        return "\n".join(row.text for row in rows)

    async def until(self, condition, explain=None):
        for _ in range(12_000):
            if condition():
                return
            await asyncio.sleep(0.01)
        pytest.fail(f"{explain or condition} never came:\n{self.screen()}")

    async def sees(self, *texts, within=None):
        """Runs of spaces count as one."""

        def is_shown():
            shown = " ".join(self.screen(within).split())
            return all(text in shown for text in texts)

        await self.until(is_shown, texts)

    async def is_told(self, text):
        """Notices leave the screen after a while, so they are collected as they come."""
        await self.until(lambda: any(text in notice for notice in self.notices), text)

    async def run(self, *keys):
        """Press the keys, or else space, and wait until a new last step is selected."""
        before = self.player.steps[-1:] and self.player.steps[-1]
        await self.press(*keys or ["space"])
        player = self.player
        await self.until(lambda: player.is_finished and player.steps[-1] is not before)
        await self.sees(f"■ {player.steps[-1].finish_reason}")

    async def fill(self, selector, text):
        """Paste over a field's text."""
        field = self.app.screen.query_one(selector)
        field.focus()
        field.select_all()
        await self.until(lambda: field.has_focus)
        self.app.post_message(Paste(text))
        await self.until(lambda: field.value == text)


@pytest.fixture
def tui(tokenizer, tmp_path, monkeypatch):
    """`async with tui("[1]") as user`: the app, on a model that wants to write that script."""
    monkeypatch.chdir(tmp_path)

    @contextlib.asynccontextmanager
    async def start(
        script=None,
        grammar="json.ebnf",
        *,
        size=(80, 24),
        prompt=PROMPT,
        replay=None,
        load=None,
        **options,
    ):
        model = Hesitant(script) if isinstance(script, str | list) else script
        loads, notices = [], []

        def collect(message):
            if isinstance(message, Notify):
                notice = message.notification
                shown = Content.from_markup(notice.message) if notice.markup else notice.message
                notices.append(str(shown))

        def load_model():
            loads.append(threading.current_thread().name)
            return load() if load else (model, tokenizer)

        if replay:
            trace = read_trace(replay)
            player = Player(trace.setup, None if model is None else load_model, steps=trace.steps)
        else:
            source = find_source(grammar)
            text = GrammarText(source.text, source.file)
            setup = Setup(text, prompt, None, Options(**{"raw": True} | options), "scripted")
            player = Player(setup, load_model, grammar=text.compile(read_files=True))
        try:
            async with GramdecApp(player).run_test(size=size, message_hook=collect) as pilot:
                yield User(pilot, model, loads, notices)
        finally:
            if isinstance(model, Hesitant):
                model.gate.set()

    return start
