import copy
from typing import Literal

import pytest

from gramdec import GrammarWarning
from gramdec.chat.errors import ChatError
from gramdec.chat.tools import Toolbox
from gramdec.engine.request import Request
from tests.chat.replies import TOOLS, made, reply, tokenizer_of, tool, written

UNENFORCEABLE = {"properties": {"twice": {"type": "string", "pattern": "^(a+)\\1$"}}}


def test_an_annotated_function_is_a_tool():
    def pay(to: str, speed: Literal["slow", "fast"] = "slow"):
        """Send money."""
        raise AssertionError("called")

    (described,) = Toolbox.of([pay]).shown
    assert described.definition["function"]["description"] == "Send money."
    assert described.schema["required"] == ["to"]
    call = "pay", {"speed": "fast", "to": "Bo"}
    assert made(reply("python", written("python", "", [call]), tools=[pay])) == [call]


def test_a_keyword_that_cannot_be_enforced_is_named():
    tools = [tool("echo", UNENFORCEABLE)]
    assert Toolbox.of(tools).dropped == ["echo: #/properties/twice/pattern"]
    with pytest.warns(GrammarWarning, match="echo: #/properties/twice/pattern"):
        Request.of(tokenizer_of("json"), "Hi", None, {"tools": tools})
    with pytest.raises(ChatError, match=r"tools\[0\]: #/properties/twice/pattern"):
        Toolbox.of([tool("echo", UNENFORCEABLE, strict=True)])


@pytest.mark.parametrize(
    ("wrong", "place"),
    [
        ({"type": "float"}, "/type"),
        ({"type": ["float", "null"]}, "/type"),
        ({"pattern": "("}, "/pattern"),
        ({"$ref": "#/$defs/none"}, "/$ref"),
        ({"minimum": "1"}, "/minimum"),
        ("integer", ""),
    ],
)
def test_a_wrong_keyword_is_dropped_and_named_unless_the_tool_is_strict(wrong, place):
    schema = {"type": "dict", "properties": {"a/b": wrong, "to": {"type": "string"}}}
    toolbox, call = Toolbox.of([tool("put", schema)]), ("put", {"a/b": 2, "to": "7"})
    assert toolbox.dropped == [f"put: #/properties/a~1b{place}"]
    assert toolbox.shown[0].definition["function"]["parameters"]["properties"]["a/b"] == wrong
    assert made(reply("tags", written("tags", "", [call]), tools=toolbox)) == [call]
    with pytest.raises(ChatError, match="#/properties/a~1b"):
        Toolbox.of([tool("put", schema, strict=True)])


def test_tools_seen_before_are_not_compiled_again():
    first, second = (
        Request.of(tokenizer_of("tags"), prompt, None, {"tools": copy.deepcopy(TOOLS)})
        for prompt in ("One", "Two")
    )
    assert first.grammar is second.grammar


@pytest.mark.parametrize(
    ("tools", "choice", "param", "message"),
    [
        (TOOLS[0], None, "tools", "expected a list"),
        (TOOLS * 2, None, "tools[2]", "used twice"),
        (TOOLS * 99, None, "tools", "limit TOOLS"),
        ([{"type": "web_search"}], None, "tools[0]", "'function' or 'custom'"),
        ([{"name": "a", "input_schema": {}}], None, "tools[0]", "goes in 'parameters'"),
        ([tool("a", {"type": "array"})], None, "tools[0]", "schema of an object"),
        ([lambda x: x], None, "tools[0]", "a name of its own"),
        (None, "required", "tool_choice", "no tools"),
        (TOOLS, "pay", "tool_choice", "'name': 'pay'"),
        (TOOLS, {"type": "function", "name": "pai"}, "tool_choice", "did you mean 'pay'"),
    ],
)
def test_a_wrong_tool_is_refused_with_its_place(tools, choice, param, message):
    with pytest.raises(ChatError, match=message) as raised:
        Toolbox.of(tools, choice)
    assert raised.value.param == param
