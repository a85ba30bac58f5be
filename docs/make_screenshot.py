"""Makes docs/tui.svg from a real run of a small model: python docs/make_screenshot.py"""

import asyncio
import re
from functools import partial
from pathlib import Path

import gramdec
from gramdec.decode.detail import GrammarText, Setup
from gramdec.decode.options import Options
from gramdec.tui.app import GramdecApp
from gramdec.tui.player import Player

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Describe a white cat as JSON."
GRAMMAR = r"""// A cat, as the shelter's database wants it.

root   = "{" nl name "," nl age "," nl likes "," nl coat "\n}" .
name   = `"name": ` string .
age    = `"age": ` digit [ digit ] .
likes  = `"likes": [` string ( ", " string ){0,2} "]" .
coat   = `"coat": {` color "}" .
color  = `"color": "` ( "black" | "ginger" | "gray" | "tabby" ) `"` .
string = `"` letter { letter | " " } `"` .
letter = "a" … "z" | "A" … "Z" .
digit  = "0" … "9" .
nl     = "\n  " .
"""
FONTS = "Menlo, 'DejaVu Sans Mono', Consolas, monospace"


async def screenshot() -> str:
    text = GrammarText(GRAMMAR, "cat.ebnf")
    setup = Setup(text, PROMPT, None, Options(max_tokens=80), MODEL)
    player = Player(setup, partial(gramdec.load, MODEL), grammar=text.compile(read_files=False))
    app = GramdecApp(player)
    async with app.run_test(size=(140, 40)) as pilot:
        await pilot.press("space")
        while player.is_moving:
            await asyncio.sleep(0.1)
        if not player.is_finished:
            raise SystemExit("the model did not run")
        refusals = [step.rejection and step.rejection.refused for step in player.steps]
        player.select(refusals.index("white"))
        await pilot.pause()
        return app.export_screenshot()


def self_contained(svg: str) -> str:
    """Rich links to a web font; use the reader's own instead."""
    svg = re.sub(r"@font-face\s*\{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", FONTS)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return "".join(line.rstrip() + "\n" for line in svg.splitlines() if line.strip())


if __name__ == "__main__":
    picture = self_contained(asyncio.run(screenshot()))
    Path(__file__).with_name("tui.svg").write_text(picture, encoding="utf-8")
