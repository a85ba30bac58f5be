"""Picking candidates, editing, typing by hand, and things going wrong."""

import json
import threading

from gramdec.bundled import find_bundled
from gramdec.errors import GramdecError
from tests.support import models


async def test_picking_another_candidate_continues_from_it(tui):
    async with tui("[1, 2]", draft=False) as user:
        await user.run()
        await user.press("home", "right", "down", "down", "down", "down", "enter")
        await user.is_told('The grammar does not allow "Hi" here.')
        assert user.text == "[1, 2]"
        user.model.fed.clear()
        await user.run("up", "up", "enter")
        assert user.text == "[7, 2]"
        await user.sees("[◆7, 2]")
        assert set(user.model.fed) == {1}  # The prompt was not read again.


async def test_a_pick_that_the_budget_cannot_afford(tui):
    async with tui("[]", max_tokens=1, draft=False) as user:
        await user.run()
        await user.run("home", "down", "enter")
        await user.is_told("the budget has no room for that token")
        await user.sees("■ closed")
        assert len(str(json.loads(user.text))) == 1


async def test_branching_away_and_back_on_a_cache_that_cannot_be_trimmed(tui):
    async with tui(models.random_mamba(), max_tokens=10) as user:
        await user.run()
        first, step = user.text, user.player.steps[1]
        here = next(n for n, c in enumerate(step.candidates) if c.token == step.token)
        there = next(n for n, c in enumerate(step.candidates) if c.legal and n > here)
        await user.run("home", "right", *["down"] * (there - here), "enter")
        assert user.player.steps[1].token == step.candidates[there].token
        json.loads(user.text)
        await user.run("home", "right", *["up"] * (there - here), "enter")
        assert user.text == first


async def test_editing_the_prompt_and_the_grammar(tui, tmp_path):
    (tmp_path / "g.ebnf").write_text('root = "7" .')
    async with tui("Hi", "g.ebnf") as user:
        await user.run()
        assert user.text == "7"
        await user.press("e")
        await user.fill("#prompt", "x y z")
        await user.fill("#grammar", 'root = a .\nb = "Hi" .\nc = @')
        await user.press("ctrl+r")
        await user.sees("line 3, column 5:")
        assert user.app.screen.query_one("#grammar").cursor_location == (2, 4)
        await user.press("escape", "e")
        await user.sees("x y z", "3 c = @")
        await user.run("ctrl+u", "delete", *"a=b.", "ctrl+r")
        assert user.text == "Hi"
        await user.sees("gramdec x y z", 'b = "Hi"')
        assert (tmp_path / "g.ebnf").read_text() == 'root = "7" .'
        assert user.loads == ["model"]


async def test_a_grammar_is_overwritten_only_when_told_to(tui, tmp_path):
    path = tmp_path / "g.ebnf"
    path.write_text('root = "7" .')
    async with tui("7", "g.ebnf") as user:
        await user.press("e", "tab", "end", "space", "ctrl+s", "enter")
        await user.sees("g.ebnf exists. Ctrl-O overwrites it.")
        assert path.read_text() == 'root = "7" .'
        await user.press("ctrl+o")
        await user.is_told("Saved g.ebnf")
        assert path.read_text() == 'root = "7" . '
        assert list(tmp_path.iterdir()) == [path]


async def test_a_bundled_grammar_is_saved_as_a_copy(tui, tmp_path):
    bundled = find_bundled("yes-no")
    (tmp_path / "link").symlink_to(bundled)
    async with tui("7", "yes-no") as user:
        await user.press("e", "ctrl+s", "enter")
        await user.is_told("Saved yes-no.ebnf")
        assert (tmp_path / "yes-no.ebnf").read_text() == bundled.read_text()
        await user.press("ctrl+s")
        await user.fill("Input", "link")
        await user.press("ctrl+o")
        await user.sees("The bundled grammars stay as they are")
        await user.fill("Input", "no/x")
        await user.press("enter")
        await user.sees("no/x: No such file or directory")


async def test_temperature_and_seed(tui):
    async with tui("[1, 2]", max_tokens=12, size=(120, 24)) as user:
        await user.press("e")
        await user.fill("#temp", "x")
        await user.press("ctrl+r")
        await user.sees("temp must be a number, not 'x'")
        await user.fill("#temp", "9")
        await user.fill("#seed", "5")
        await user.run("ctrl+r")
        await user.sees("temp 9 · seed 5")
        sampled = user.text
        assert sampled != "[1, 2]"
        await user.run("r")
        assert user.text == sampled


async def test_observing(tui):
    async with tui("[1 or so", size=(120, 24)) as user:
        await user.press("e", "tab", "tab", "tab", "tab", "enter", "down", "down", "enter")
        await user.run("ctrl+r")
        await user.sees("■ left_grammar", "observe", "[1× or so", 'wanted " or"', "at byte 1")
        await user.run("left", "down", "enter")
        await user.sees("■ left_grammar", "[1× or◆[")


async def test_typing_by_hand_loads_no_model(tui):
    async with tui("7") as user:
        await user.press("t", *"[1")
        await user.sees("fine so far", "› integer", "15▌integer")
        await user.press("x")
        await user.sees("✗ text:1:3: unexpected 'x'", 'expected: ",", ".", "]"')
        await user.press("backspace", "]")
        await user.sees("✓ a sentence", "end of text")
        await user.press("escape", "e")
        await user.fill("#grammar", 'a="[2"')
        await user.press("escape", "t")
        await user.sees("text:1:2: unexpected '1'")
        assert user.loads == []


async def test_a_model_that_fails_to_load_can_be_tried_again(tui, tokenizer):
    outcomes = [GramdecError("no [/b] model"), (models.Scripted("[1]"), tokenizer)]

    def load():
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    async with tui(load=load) as user:
        await user.press("space")
        await user.is_told("no [/b] model")
        await user.sees("ready")
        await user.run()
        assert user.text == "[1]"


async def test_a_budget_that_is_too_small(tui):
    async with tui("7", "date", max_tokens=2) as user:
        await user.press("space")
        await user.is_told("the shortest sentence needs")
        await user.sees("ready")


async def test_quitting_while_the_model_loads(tui):
    gate = threading.Event()
    try:
        async with tui(load=gate.wait) as user:
            await user.press("space")
            await user.sees("loading the model")
            await user.press("e", "ctrl+q")
            await user.until(lambda: user.app.return_code == 0)
    finally:
        gate.set()


async def test_a_schema_error_appears_at_its_line(tui, tmp_path):
    (tmp_path / "s.json").write_text("{}")
    async with tui("7", "s.json") as user:
        await user.press("e")
        await user.fill("#grammar", '{"properties": {"a/b": {"anyOf": [{},\n\n {"type": "x"}]}}}')
        await user.press("ctrl+r")
        await user.sees("line 3, column 11: 'type' must be one of")
