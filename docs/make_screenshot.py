"""Makes the pictures of tui.md from a real run of a small model: python docs/make_screenshot.py"""

import asyncio
import re
from pathlib import Path

from gramdec.cli.flags import ModelFlags
from gramdec.doctor import Example
from gramdec.engine.trace.records import GrammarText
from gramdec.tui.app import GramdecApp
from gramdec.tui.state.models import Models
from gramdec.tui.state.session import Session
from gramdec.tui.state.settings import Settings
from gramdec.tui.state.workbench import Workbench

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
CAT = '{\n"name": "%s",\n"age": %s,\n"likes": ["fish"],\n"coat": {"color": "tabby"}\n}'
EXAMPLES = Example(CAT % ("Tom", 12)), Example(CAT % ("Zoë", 3)), Example(CAT % ("Rex", -1), False)
FONTS = "Menlo, 'DejaVu Sans Mono', Consolas, monospace"


async def screenshots() -> dict[str, str]:
    workbench = Workbench(GrammarText(GRAMMAR, "cat.ebnf"), None)
    settings = Settings(PROMPT, None, {"max_tokens": 80}, MODEL)
    session = Session(workbench, settings, Models(ModelFlags(MODEL)))
    app = GramdecApp(session)
    async with app.run_test(size=(140, 40)) as pilot:
        await pilot.press("space")
        run = session.run
        while run.is_moving:
            await asyncio.sleep(0.1)
        if not run.is_finished:
            raise SystemExit(f"the model did not run: {run.failure}")
        refusals = [step.rejection and step.rejection.refused for step in run.steps]
        run.select(refusals.index("white"))
        await pilot.pause(1)
        exploring = app.export_screenshot()

        await pilot.resize_terminal(140, 36)
        await pilot.press("f2", "g")
        for example in Example(run.text), *EXAMPLES:
            workbench.example_file.put(example)
        workbench.file.replace_text(GRAMMAR.replace(r'"\n  "', r'"\n" { " " }'))
        workbench.changed()
        while not (workbench.is_diagnosed and workbench.samples and workbench.reading):
            await asyncio.sleep(0.1)
        await pilot.pause(1)
        return {"tui.svg": exploring, "tui-writing.svg": app.export_screenshot()}


def self_contained(svg: str) -> str:
    """Rich links to a web font; use the reader's own instead."""
    svg = re.sub(r"@font-face\s*\{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", FONTS)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return "".join(line.rstrip() + "\n" for line in svg.splitlines() if line.strip())


if __name__ == "__main__":
    for name, picture in asyncio.run(screenshots()).items():
        Path(__file__).with_name(name).write_text(self_contained(picture), encoding="utf-8")
