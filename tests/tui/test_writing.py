"""The editor: the doctor, examples, samples and trees, and a file that others change too."""

import contextlib
import json
from pathlib import Path

import pytest

from gramdec.bundled import find_bundled
from gramdec.cli.flags import ConstraintFlags
from gramdec.tui.app import GramdecApp


@pytest.fixture
def grammar(tmp_path):
    path = tmp_path / "g.ebnf"
    path.write_text('root = "7" .')
    return path


def examples_in(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def style_of(user, text):
    rows = user.app.screen._compositor.render_strips()
    return next(part.style for row in rows for part in row if part.text == text)


async def test_errors_show_at_their_place_and_leave_with_their_cause(tui, grammar):
    async with tui("Hi", "g.ebnf") as user:
        await user.run()
        await user.press("e")
        await user.fill("#prompt", "x y z")
        await user.fill("#grammar", 'root = b .\nb = "Hi" .\nc = @')
        await user.sees("✗ 3:5", within="DoctorPane")
        assert style_of(user, "@").reverse
        assert style_of(user, '"Hi"').color.name == "#98d482"
        await user.press("escape")
        await user.sees("✗ g.ebnf:3:5:")
        await user.press("e", "ctrl+r")
        await user.until(lambda: user.app.focused.id == "grammar")
        assert user.app.focused.cursor_location == (2, 4)
        await user.press("delete", "b", ".")
        await user.sees("! 3:1", "never used", "1 warning", within="DoctorPane")
        await user.press("escape")
        await user.sees('b = "Hi"', "Edited since this run: the grammar and the prompt.")
        await user.press("t", *"Hi")
        await user.sees('b = "Hi"', "matches")
        await user.run("escape", "r")
        assert user.text == "Hi"
        await user.sees("gramdec x y z")
        assert grammar.read_text() == 'root = "7" .'
        assert len(user.loads) == 1


async def test_undoing_the_lines_that_made_a_box_scroll(tui):
    async with tui("7") as user:
        await user.press("e", "enter", "ctrl+z")
        await user.sees("a b c", within="#prompt")
        await user.fill("#grammar", 'root = "7" .')
        await user.fill("#grammar", "\n" * 40)
        await user.press("ctrl+z")
        await user.sees('root = "7" .', within="#grammar")


async def test_a_line_that_is_drawn_before_its_colours_are_redone(tui, grammar):
    async with tui("7", "g.ebnf") as user:
        await user.press("g")
        await user.sees("no errors")
        box = user.app.focused
        box.delete((0, 2), (0, 12))
        assert box.render_line(0).text.split() == ["1", "ro"]


async def test_trying_a_text_loads_no_model(tui):
    async with tui("7") as user:
        await user.press("t", *"[1")
        await user.sees("fine so far", "integer", "15▌integer")
        await user.press("x")
        await user.sees("✗ 1:3: unexpected 'x'", 'expected: ",", ".", "]"')
        await user.press("backspace", "]")
        await user.sees("matches", within="TreePane")
        await user.fill("#text", '"cat"')
        await user.sees('×3 "cat"', within="TreePane")
        assert user.loads == []


async def test_examples_turn_red_and_green_and_are_saved_at_once(tui, grammar, tmp_path, cli):
    path = tmp_path / "g.examples.jsonl"
    path.write_text('{"text": "7", "valid": true, "note": "mine"}\n')
    async with tui("7", "g.ebnf") as user:
        await user.press("g", "tab", "tab", "a", "8", "ctrl+s")
        await user.sees("✓ 7", "✗ 8", "1 of 2 pass", within="ExamplesPane")
        await user.press("down")
        await user.sees("unexpected '8'", within="TreePane")
        await user.press("v")
        await user.sees("✓ not 8", "2 of 2 pass")
        await user.press("up", "d")
        await user.sees("1 of 1 pass")
        await user.press("u", "enter", "7", "ctrl+s")
        await user.fill("#grammar", 'root = "77" | "8" .')
        await user.sees("✓ 77", "✗ not 8", within="ExamplesPane")
        await user.fill("#grammar", 'root = "77" "9" .')
        await user.sees("›779", within="SamplesPane")
        await user.press("tab", "tab", "tab", "x")
        await user.sees("✗ not 779")
        assert examples_in(path) == [
            {"text": "77", "valid": True, "note": "mine"},
            {"text": "8", "valid": False},
            {"text": "779", "valid": False},
        ]
        path.write_text("oops")
        await user.sees("g.examples.jsonl:1:1")
        await user.press("a")
        await user.is_told("must be mended first")
        assert path.read_text() == "oops"


async def test_an_example_that_is_being_typed_is_not_dropped_unasked(tui, grammar, tmp_path):
    path = tmp_path / "g.examples.jsonl"
    path.write_text('{"text": "8", "valid": false}\n')
    async with tui("7", "g.ebnf") as user:
        await user.press("g", "tab", "tab", "enter", "9", "ctrl+q")
        await user.sees("Quitting would drop the example")
        await user.press("escape", "escape")
        await user.sees("Going back would drop the example")
        await user.press("s")
        await user.sees("✓ not 98", within="ExamplesPane")
        assert examples_in(path) == [{"text": "98", "valid": False}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.ebnf", 'root = gap pair . gap = [ " " ] . pair = key "=" key . key = "a" | "b" .'),
        ("g.lark", 'start: gap pair\ngap: " "?\n!pair: key "=" key\nkey: "a" | "b"'),
    ],
)
async def test_the_tree_shows_each_rule_with_its_text(tui, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    async with tui("7", name) as user:
        await user.press("t", *"a=b")
        await user.sees('› pair "a=b"', '├ key "a"', '"="', '└ key "b"', within="TreePane")


async def test_a_python_type_opens_as_its_schema_and_its_file_is_left_alone(tui, tmp_path):
    (tmp_path / "kinds.py").write_text(code := "Ages = list[int]")
    async with tui("[7]", ConstraintFlags(schema="kinds.py:Ages")) as user:
        await user.run()
        await user.press("g", "ctrl+s", "enter")
        await user.is_told("Saved grammar.json")
    assert json.loads((tmp_path / "grammar.json").read_text())["type"] == "array"
    assert (tmp_path / "kinds.py").read_text() == code


async def test_a_change_made_outside_is_followed_and_never_lost(tui, grammar, tmp_path):
    async with tui("7", "g.ebnf") as user:
        grammar.write_bytes(b'root = "8" .\r\n')
        await user.sees('root = "8"')
        await user.press("g", "end", "space", "ctrl+s", "enter")
        await user.is_told("Saved g.ebnf")
        assert grammar.read_bytes() == b'root = "8" . \r\n'

        await user.press("space", "ctrl+s")
        grammar.write_text('root = "9" .')
        await user.press("ctrl+o")
        await user.sees("was changed outside. Choose another name")
        assert grammar.read_text() == 'root = "9" .'
        await user.press("escape")
        await user.sees("and you have edits here", 'root = "8"')
        await user.press("ctrl+l")
        await user.sees("Reloading would drop your changes to g.ebnf.")
        await user.press("d")
        await user.sees('root = "9"')
        await user.no_longer_sees("changed outside")

        await user.press("ctrl+z")
        await user.sees('root = "8"', "unsaved")
        grammar.write_text('root = "0" .')
        await user.press("ctrl+s", "enter", "ctrl+o")
        await user.is_told("The outside version is in g.ebnf.bak.")
        assert (tmp_path / "g.ebnf.bak").read_text() == 'root = "0" .'
        assert grammar.read_text() == 'root = "8" .  \n'


@pytest.mark.parametrize(
    ("stored", "saved"),
    [
        ('root = "\u2028\f" .\n'.encode(), None),
        (b'root = "7" .\r\n// two\r\n', None),
        ('root = "é" .\n'.encode("utf-16"), 'root = "é" .\n'.encode()),
    ],
)
async def test_an_edit_changes_nothing_else_in_the_text(tui, grammar, stored, saved):
    grammar.write_bytes(stored)
    async with tui("7", "g.ebnf") as user:
        await user.press("g", "space", "ctrl+s", "enter")
        await user.is_told("Saved g.ebnf")
    assert grammar.read_bytes() == b" " + (saved or stored)


async def test_save_as_keeps_the_new_name_and_takes_the_examples_along(tui, tmp_path):
    bundled = find_bundled("yes-no")
    (tmp_path / "link").symlink_to(bundled)
    (tmp_path / "mine.ebnf").write_text("older")
    async with tui("7", "yes-no") as user:
        await user.press("t", *"no", "ctrl+s", "escape", "g", "ctrl+s")
        for name, key, problem in (
            ("link", "ctrl+o", "The bundled grammars stay as they are"),
            ("no/x", "enter", "no/x: No such file or directory"),
            ("mine.ebnf", "enter", "mine.ebnf exists. Ctrl-O overwrites it."),
        ):
            await user.fill("Input", name)
            await user.press(key)
            await user.sees(problem)
        await user.press("ctrl+o", "space", "ctrl+s", "enter")
        await user.sees("mine.ebnf", within="#grammar")
        assert (tmp_path / "mine.ebnf").read_text() == " " + bundled.read_text()
        assert examples_in("mine.examples.jsonl") == [{"text": "no", "valid": True}]


async def test_a_new_file_and_quitting_with_unsaved_edits(tui, tmp_path):
    async with tui("7", "new.gbnf") as user:
        await user.sees("Write rules in any dialect", "the grammar is empty")
        await user.press(*'q::="7"', "ctrl+c")
        await user.sees("Quitting would drop your changes to new.gbnf.")
        await user.press("escape", "ctrl+q", "s", "escape")
        await user.sees('q::="7"', "unsaved")
        assert user.app.return_code is None
        assert list(tmp_path.iterdir()) == []
        await user.press("escape", "q", "s", "enter")
        await user.until(lambda: user.app.return_code == 0)
        assert (tmp_path / "new.gbnf").read_text() == 'q::="7"'


async def test_a_broken_schema_opens_at_its_error(tui, tmp_path):
    (tmp_path / "s.json").write_text('{"properties": {"a/b": {"anyOf": [{},\n\n {"type": "x"}]}}}')
    async with tui("7", ConstraintFlags(schema="s.json")) as user:
        await user.sees("3:11 'type' must be one of")
        await user.until(lambda: user.app.focused.cursor_location == (2, 10))


async def test_the_users_own_editor_gets_the_file_or_a_copy_of_unsaved_text(
    tui, grammar, monkeypatch
):
    monkeypatch.setattr(GramdecApp, "suspend", lambda app: contextlib.nullcontext())
    monkeypatch.setenv("VISUAL", "printf ' (* more *)' >>")
    async with tui("7", "g.ebnf") as user:
        await user.press("g", "ctrl+g")
        await user.sees('root = "7" . (* more *)')
        await user.press("space", "ctrl+g")
        await user.sees("(* more *) (* more *)", "unsaved")
        assert grammar.read_text() == 'root = "7" . (* more *)'
        monkeypatch.setenv("VISUAL", "false")
        await user.press("ctrl+g")
        await user.is_told("'false' ended with code 1")
