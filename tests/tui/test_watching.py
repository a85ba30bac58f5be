"""What the panes show of a run, and moving about in it."""

import json

import pytest

from tests.support import models


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_every_pane_explains_a_rejection(tui, size):
    async with tui('Sure"a", 2]', size=size, draft=False) as user:
        await user.run()
        await user.sees('▸["a", 2]∎', "▸corrected", within="OutputPane")
        await user.press("p")
        await user.sees('1 wanted "Sure" 64% took "["', within="RejectionsPane")
        await user.sees('root expected "-", "0"', "whitespace", within="RejectionsPane")
        await user.sees('1 ✗ "Sure" 64% █', '›2 ✓ "[" 23% █', within="CandidatesPane")
        await user.sees("allowed: 32% in 280 tokens", within="CandidatesPane")
        await user.sees("root", "value", "array", 'next "-"', "depth 3", within="OpenRulesPane")
        await user.sees("7▌array", within="SourcePane")
        await user.sees("paused · step 1/8", "tokens/s · 0.0% needed no mask", within="StatusBar")
        await user.sees("space run", "? help", "q quit", within="KeyBar")
        assert user.loads == ["test/scripted"]


async def test_stepping_asks_the_model_for_one_token_at_a_time(tui):
    async with tui("[1, 2]", draft=False) as user:
        await user.sees("ready")
        assert user.loads == []
        await user.press("right", "right")
        await user.sees("paused · step 2/2", "15▌integer")
        assert user.text == "[1"
        await user.press("left")
        await user.sees("step 1/2", "7▌array")
        await user.press("right", "right")
        await user.sees("step 3/3")
        await user.run()
        assert user.text == "[1, 2]"
        await user.press("home")
        await user.sees("paused · step 1/7")
        await user.press("end")
        await user.sees("complete · step 7/7", "100% needed no mask")


async def test_space_pauses_and_the_screen_lives_while_the_model_works(tui):
    async with tui("[1, 2]", draft=False) as user:
        user.model.gate.clear()
        await user.press("space")
        await user.sees("reading the prompt")
        await user.press("question_mark")
        await user.sees("Keys and marks", "space Run or pause")
        await user.press("end")
        await user.sees("∴thinking")
        await user.press("escape", "space")
        user.model.gate.set()
        await user.until(lambda: user.session.run.ahead)
        await user.press("right")
        await user.sees("paused · step 1/1")
        await user.run()
        assert user.text == "[1, 2]"


async def test_tokens_appear_while_the_model_runs_and_a_pause_stops_it(tui):
    async with tui("[" + "1," * 3000, max_tokens=7000, draft=False) as user:
        await user.press("space")
        await user.sees("▶ running · step", "1,1,1,1,")
        await user.press("space")
        await user.until(lambda: not user.session._extending)
        paused_at = len(user.steps) + len(user.session.run.ahead)
        await user.press("space")
        await user.until(lambda: len(user.steps) > paused_at + 5)
        assert ("[" + "1," * 3000).startswith(user.text)
        await user.press("ctrl+c")
        await user.until(lambda: user.app.return_code == 0)
        assert not user.session.run.is_finished


async def test_tokens_and_rejections_can_be_selected(tui):
    script = [
        *models.encode("No"),
        *models.encode("1,\n2,"),
        *models.encode("x"),
        *models.encode("]") * 2,
    ]
    async with tui(script, draft=False, size=(140, 40)) as user:
        await user.run()
        await user.press("home", "n")
        await user.sees("step 7/", '› 7 wanted "x"')
        await user.press("n")
        await user.sees("step 1/")
        await user.press("p")
        await user.sees("step 7/")
        await user.pilot.click("RejectionsPane", offset=(10, 1))
        await user.sees("step 1/")
        await user.press("down")
        await user.sees("step 7/")
        await user.pilot.click("OutputPane", offset=(4, 1))
        await user.sees("step 2/")
        await user.press("down")
        await user.sees("step 5/")
        await user.press("up")
        await user.sees("step 1/")


async def test_a_token_that_fails_halfway(tui, tmp_path):
    (tmp_path / "g.ebnf").write_text('root = "Sun" | "7" .')
    async with tui("Sure", "g.ebnf") as user:
        await user.run()
        await user.sees('wanted "Sure"', 'at byte 2 root expected "n"')


async def test_several_live_parses(tui, tmp_path):
    rules = 'root = call | sum . call = "[" root "]" . sum = "[" root "+" | "7" .'
    (tmp_path / "g.ebnf").write_text(rules)
    async with tui("[7]", "g.ebnf") as user:
        await user.press("right")
        await user.sees("deepest of 2 parses", within="OpenRulesPane")


async def test_drafted_tokens(tui, tmp_path):
    (tmp_path / "g.ebnf").write_text('root = "The quick brown fox jumps" .')
    async with tui("The quick brown fox jumps", "g.ebnf") as user:
        await user.run()
        await user.sees("»", "brown fox", "»drafted", within="OutputPane")


async def test_closing_tokens(tui):
    async with tui("[1, 2, 3, 4]", max_tokens=3, draft=False) as user:
        await user.run()
        await user.sees("■ closed", "◂closing", "[1◂]")


async def test_thinking_tokens(tui):
    script = models.encode("<think>Hmm</think>") + models.encode("\n") + models.encode("[1]")
    async with tui(script, think=True, draft=False) as user:
        await user.run()
        await user.sees("∴<think>Hmm</think>↵", "[1]∎", "∴thinking", within="OutputPane")
        await user.press("home")
        await user.sees("unconstrained", within="CandidatesPane")
        assert user.text == "[1]"


async def test_markup_and_escapes_are_only_text(tui, tmp_path):
    hostile = "[bold]a[/]\x1b[31m"
    (tmp_path / "[red]\x1b.gbnf").write_text(f"# {hostile}\nroot ::= [^z]*")
    model = models.Scripted(hostile, prompt_length=4)
    async with tui(model, "[red]\x1b.gbnf", prompt="[/]\x1b", draft=False) as user:
        await user.run()
        await user.sees("[red]\\x1b.gbnf", "# [bold]a[/]�[31m", "gramdec [/]\\x1b")
        for keys in ["e", "ctrl+s"], *"tabcfovwx":
            for key in keys:
                await user.press(key)
                assert "\x1b" not in user.screen()
            await user.press(*["escape"] * len(keys))
        await user.sees("[bold]a[/]\\x1b[31m", within="OutputPane")


async def test_tokens_of_no_width_and_parts_of_characters(tui, tmp_path):
    (tmp_path / "g.gbnf").write_text("root ::= .* #" + "\u200b" * 99, "utf-8")
    async with tui("a\u200d猫\ufe0f", "g.gbnf", draft=False) as user:
        await user.run()
        assert user.text == "a\u200d猫\ufe0f"
        await user.sees("a◌\u200d◌◌猫", within="OutputPane")


async def test_a_deep_stack_shows_its_innermost_rules(tui):
    async with tui(models.encode("[") * 60, max_tokens=60, close=False) as user:
        await user.run()
        await user.sees("■ cut off at the limit", "depth 121", "› array", 'next "-"')


@pytest.mark.parametrize("show_schema", [True, False])
async def test_a_schema_shows_paths_and_is_told_to_the_model(tui, tmp_path, show_schema):
    schema = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}
    (tmp_path / "cat.json").write_text(json.dumps(schema, indent=2))
    async with tui("", "cat.json", show_schema=show_schema, max_tokens=8) as user:
        await user.run()
        assert list(json.loads(user.text)) == ["age"]
        assert (sum(user.model.fed) > 30) == show_schema
        await user.press("t")
        await user.fill("#text", '{"age": 1')
        await user.sees("age", within="OpenRulesPane")
