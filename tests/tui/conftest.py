import asyncio
import contextlib
import threading

import mlx.core as mx
import pytest
from textual.content import Content
from textual.events import Paste
from textual.notifications import Notify

from gramdec.cli.flags import ConstraintFlags, ModelFlags
from gramdec.tui.app import GramdecApp
from gramdec.tui.opening import open_grammar, open_trace
from gramdec.tui.state.models import Models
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
        self.gate = threading.Event()
        self.gate.set()

    def __call__(self, tokens, cache):
        self.gate.wait()
        return mx.maximum(super().__call__(tokens, cache), self.doubts)


class User:
    """Presses keys, and reads the screen."""

    def __init__(self, pilot, model, loads, notices):
        self.pilot, self.model, self.loads, self.notices = pilot, model, loads, notices
        self.app, self.session = pilot.app, pilot.app.session
        self.press = pilot.press

    @property
    def text(self):
        return self.session.run.text

    @property
    def steps(self):
        return self.session.run.steps

    def screen(self, selector=None):
        rows = self.app.screen._compositor.render_strips()
        if selector:
            found = self.app.screen.query(selector)
            x, y, width, height = found.first().region if found else (0, 0, 0, 0)
            rows = [row.crop(x, x + width) for row in rows[y : y + height]]
        return "\n".join(row.text for row in rows)

    async def until(self, condition, explain=None):
        for _ in range(2000):
            if condition():
                return
            await asyncio.sleep(0.02)
        pytest.fail(f"{explain or condition} never came:\n{self.screen()}")

    async def sees(self, *texts, within=None):
        """Runs of spaces count as one."""

        def is_shown():
            shown = " ".join(self.screen(within).split())
            return all(text in shown for text in texts)

        await self.until(is_shown, texts)

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in " ".join(self.screen().split()), f"the end of {text}")

    async def is_told(self, text):
        """Notices leave the screen after a while, so they are collected as they come."""
        await self.until(lambda: any(text in notice for notice in self.notices), text)

    async def run(self, *keys):
        """Press the keys, or else space, and wait until a new last step is selected."""
        before = self.steps[-1:] and self.steps[-1]
        await self.press(*keys or ["space"])
        await self.until(lambda: self.session.run.is_finished and self.steps[-1] is not before)
        await self.sees("■", f"step {len(self.steps):,}/", within="StatusBar")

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
        examples=None,
        **options,
    ):
        model = Hesitant(script) if isinstance(script, str | list) else script
        loads, notices = [], []

        def collect(message):
            if isinstance(message, Notify):
                notice = message.notification
                shown = Content.from_markup(notice.message) if notice.markup else notice.message
                notices.append(str(shown))

        def load_model(self, name, report):
            loads.append(name)
            return load(report) if load else (model, tokenizer)

        monkeypatch.setattr(Models, "load", load_model)
        flags = ModelFlags(None if model is None and replay else "test/scripted")
        if replay:
            session, is_broken = open_trace(replay, flags, examples), False
        else:
            given = ConstraintFlags(grammar) if isinstance(grammar, str) else grammar
            options = {"raw": True} | options
            session, is_broken = open_grammar(given, flags, options, prompt, None, examples)
        app = GramdecApp(session, is_broken=is_broken)
        try:
            async with app.run_test(size=size, message_hook=collect) as pilot:
                yield User(pilot, model, loads, notices)
        finally:
            if isinstance(model, Hesitant):
                model.gate.set()

    return start
