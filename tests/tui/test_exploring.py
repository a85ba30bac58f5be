"""Branches, comparisons, summaries, settings, and runs that go wrong."""

import json
import threading

import pytest

import gramdec
from gramdec.errors import GramdecError
from gramdec.tui.panes.fields import FieldsPane
from tests.support import models


async def test_a_pick_is_a_branch_that_can_be_undone_listed_and_compared(tui):
    async with tui("[1, 2]", draft=False) as user:
        await user.run()
        await user.press("home", "right", "down", "down", "down", "down", "enter")
        await user.is_told('The grammar does not allow "Hi" here.')
        user.model.fed.clear()
        await user.run("up", "up", "enter")
        await user.sees("[◆7, 2]", "run 2 of 2")
        assert set(user.model.fed) == {1}  # The prompt was not read again.
        await user.press("u")
        await user.sees("[1, 2]", "run 1 of 2")
        await user.press("]", "c")
        await user.sees(
            "[1, 2]∎",
            "[◆7, 2]∎",
            "greedy · scripted",
            "they part at step 2",
            "Candidates at step 2",
        )
        await user.press("right", "1")
        await user.sees("run 1 of 2", "step 3/7")
        await user.press("b", "down")
        await user.sees("● 1 from the start [1, 2]", "› 2 run 1, '7' at step 2 [7, 2]")
        await user.press("enter")
        await user.sees("run 2 of 2")


async def test_a_rerun_does_not_read_the_prompt_again(tui):
    async with tui(models.Scripted("[1]", 40), prompt=" ".join("a" * 40), draft=False) as user:
        await user.run()
        assert sum(user.model.fed) >= 40
        user.model.fed.clear()
        await user.run("r")
        assert user.text == "[1]"
        assert sum(user.model.fed) < 10


async def test_going_on_after_a_pause_reads_nothing_again(tui):
    script = "[" + "1," * 200 + "1]"
    async with tui(models.Scripted(script, 40), prompt=" ".join("a" * 40), draft=False) as user:
        await user.press("right")
        await user.until(lambda: user.steps and not user.session._extending)
        user.model.fed.clear()
        await user.run()
        assert user.text == script
        assert max(user.model.fed) <= 2


async def test_a_pick_that_the_budget_cannot_afford(tui):
    async with tui("[]", max_tokens=1, draft=False) as user:
        await user.run()
        await user.run("home", "down", "enter")
        await user.sees("■ closed", "no room for your pick")
        assert len(str(json.loads(user.text))) == 1


async def test_branching_away_and_back_on_a_cache_that_cannot_be_trimmed(tui):
    async with tui(models.random_mamba(), max_tokens=10) as user:
        await user.run()
        first, step = user.text, user.steps[1]
        here = next(n for n, c in enumerate(step.candidates) if c.token == step.token)
        there = next(n for n, c in enumerate(step.candidates) if c.legal and n > here)
        await user.run("home", "right", *["down"] * (there - here), "enter")
        assert user.steps[1].token == step.candidates[there].token
        json.loads(user.text)
        await user.run("home", "right", *["up"] * (there - here), "enter")
        assert user.text == first


async def test_one_key_shows_the_unconstrained_run_and_another_the_worst_rule(tui):
    async with tui('Sure"a", 2]', draft=False) as user:
        await user.run()
        await user.press("f")
        await user.sees('▸["a", 2]∎', '×Sure"a", 2]∎', "left the grammar", "they part at step 1")
        await user.press("escape", "f", "escape")
        await user.sees("run 1 of 2", "step 8/8")
        await user.press("w")
        await user.sees("›root 1.04 in 2 steps", "integer 0.25 in 1 step", within="LossesPane")
        await user.press("enter")
        await user.sees("step 1/8")


async def test_a_schemas_losses_are_told_apart_by_path(tui, tmp_path):
    properties = {"pet": {"enum": ["cat"]}, "size": {"enum": ["big"]}}
    schema = {"type": "object", "properties": properties, "required": ["pet", "size"]}
    (tmp_path / "s.json").write_text(json.dumps(schema))
    async with tui('{"pet": "dog", "size": "big"}', "s.json") as user:
        await user.run()
        await user.press("home", "n")
        await user.sees("$.pet expected", within="RejectionsPane")
        await user.press("w")
        await user.sees("$.pet", "$.size", "the keys of $", within="LossesPane")


async def test_fields_have_the_engines_confidence_and_a_quote_has_its_place(
    tui, tmp_path, tokenizer
):
    properties = {"pet": {"type": "string", "x-quote": True}, "age": {"type": "integer"}}
    schema = {"type": "object", "properties": properties, "required": ["pet", "age"]}
    (tmp_path / "s.json").write_text(json.dumps(schema))
    async with tui('{"pet": "cat", "age": 3}', "s.json", prompt="a cat c") as user:
        await user.run()
        await user.press("a")
        await user.sees('/pet "cat" quote at 2–5', "/age 3", "line 1, column 3")
        shown = dict(user.app.screen.query_one(FieldsPane).items)
        with gramdec.Engine(user.model, tokenizer) as engine:
            result = engine.generate(
                "a cat c", schema, raw=True, show_schema=False, confidence=True
            )
        assert 0.05 < shown["/age"].confidence < 0.95
        for pointer, field in result.fields.items():
            assert shown[pointer].confidence == pytest.approx(field.confidence, rel=0.01)
        await user.press("escape", "g")
        await user.sees('"pet"', within="SamplesPane")


async def test_sampling_from_the_editor(tui):
    async with tui("[1, 2]", max_tokens=12, size=(120, 24)) as user:
        await user.press("e")
        await user.fill("#temp", "x")
        await user.sees("Temperature must be a number, not 'x'")
        await user.fill("#temp", "9")
        await user.no_longer_sees("must be a number")
        await user.fill("#seed", "5")
        await user.run("ctrl+r")
        await user.sees("temperature 9 · seed 5")
        sampled = user.text
        assert sampled != "[1, 2]"
        await user.run("r")
        assert user.text == sampled


async def test_the_list_of_strategies_stays_clear_of_the_keys(tui):
    async with tui("[1 or so") as user:
        await user.press("e", "shift+tab", "shift+tab", "enter")
        await user.sees("check first", "mask first", "observe", "^r run")
        screen = user.app.screen
        assert not screen.query_one("SelectOverlay").region.overlaps(
            screen.query_one("KeyBar").region
        )
        await user.run("down", "down", "enter", "ctrl+r")
        await user.sees("■ left the grammar", "[1× or so", 'wanted " or"', "at byte 1")
        await user.run("left", "down", "enter")
        await user.sees("■ left the grammar", "[1× or◆[")


async def test_the_system_prompt_the_model_and_the_final_prompt(tui):
    async with tui("7", raw=False, max_tokens=3) as user:
        await user.press("o")
        await user.fill("#model", "nothing")
        await user.sees("'nothing' is no alias")
        await user.fill("#model", "test/other")
        await user.fill("#system", "Be [b]brief.")
        await user.fill("#top_k", "1")
        await user.press("ctrl+t")
        await user.sees("<|im_start|>system", "Be [b]brief.<|im_end|>", "a b c<|im_end|>")
        await user.run("escape", "ctrl+r")
        assert user.session.run.setup.options["top_k"] == 1
        await user.press("o")
        await user.fill("#model", "test/third")
        await user.press("escape")
        await user.sees("Edited since this run: the model.")
        await user.run("r")
        await user.no_longer_sees("Edited since")
        assert user.loads == ["test/other", "test/third"]


async def test_copying_and_saving(tui, tmp_path):
    async with tui("[1]") as user:
        await user.run()
        await user.press("x", "enter")
        assert user.app.clipboard == "[1]"
        await user.press("down", "y")
        assert user.app.clipboard.startswith("gramdec run \\\n  --grammar json.ebnf \\\n")
        await user.press("down", "s", "enter")
        await user.is_told("Saved run.py")
        assert "engine.generate(prompt, grammar, raw=True)" in (tmp_path / "run.py").read_text()


async def test_a_failed_run_stays_on_the_screen_until_its_cause_is_gone(tui, tokenizer):
    outcomes = [GramdecError("no [/b] model"), (models.Scripted("2020-01-01"), tokenizer)]

    def load(report):
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    async with tui(None, "date", load=load, max_tokens=2) as user:
        await user.press("space")
        await user.sees("✗ failed", "The run failed: no [/b] model")
        await user.press("space")
        await user.sees("The run failed: the shortest")
        await user.press("e")
        await user.fill("#max_tokens", "20")
        await user.press("escape")
        await user.no_longer_sees("failed")
        await user.run()
        assert user.text == "2020-01-01"
        assert user.notices == []


async def test_the_palette_the_light_theme_and_quitting_while_the_model_loads(tui):
    gate = threading.Event()

    def load(report):
        report("downloading: 12 of 270 MB")
        gate.wait()

    def colours():
        rows = user.app.screen._compositor.render_strips()
        styles = [part.style for row in rows for part in row if "take one step" in part.text]
        return styles[0].color.name, styles[0].bgcolor.name

    try:
        async with tui(load=load) as user:
            await user.press("space")
            await user.sees("downloading: 12 of 270 MB")
            assert colours() == ("#8690ab", "#14161f")
            await user.press("ctrl+p", *"light")
            await user.sees("Switch the theme")
            await user.press("enter")
            await user.until(lambda: user.app.theme == "light")
            await user.until(lambda: colours() == ("#565f78", "#fbfbfd"))
            await user.press("q")
            await user.until(lambda: user.app.return_code == 0)
    finally:
        gate.set()
