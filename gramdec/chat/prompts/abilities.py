"""What a chat template can show. Each is found out when first needed, by rendering a sample.

Templates refuse some conversations, and silently drop parts of others.
"""

from collections.abc import Sequence
from functools import cached_property

from gramdec.chat.formats.samples import (
    ASK,
    CALL_IDS,
    OTHER_TOOL,
    RESULT,
    TEXT,
    THOUGHT,
    TOOL,
    Sampler,
    assistant,
    definitions,
)
from gramdec.chat.template import Message

_CALLS = [(TOOL, {"qzkey": 1}), (OTHER_TOOL, {"qzkey": 2})]
_TOOLS = definitions(_CALLS)


def _said(role: str, text: str) -> Message:
    return {"role": role, "content": text}


def _result(index: int = 0) -> Message:
    about = {"tool_call_id": CALL_IDS[index], "name": _CALLS[index][0]}
    return _said("tool", f"{RESULT}{index}") | about


_EXCHANGE = [ASK, assistant(calls=_CALLS[:1]), _result()]


class Abilities:
    """Each says whether the template shows all the words of such a conversation."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler

    @cached_property
    def system_turn(self) -> bool:
        return self._shows([_said("system", TEXT), ASK])

    @cached_property
    def later_system_turns(self) -> bool:
        first = [_said("system", "qzfirst"), ASK, assistant(TEXT)]
        return self._shows([*first, _said("system", "qzlater"), _said("user", "qzagain")])

    @cached_property
    def several_system_turns(self) -> bool:
        return self._shows([_said("system", "qzfirst"), _said("system", "qzlater"), ASK])

    @cached_property
    def repeated_roles(self) -> bool:
        again = _said("user", "qzagain")
        return self._shows([ASK, again, assistant(TEXT), assistant("qzlater"), ASK])

    @cached_property
    def assistant_first(self) -> bool:
        return self._shows([assistant(TEXT), ASK])

    @cached_property
    def empty_turns(self) -> bool:
        return self._shows([ASK, assistant(), ASK])

    @cached_property
    def tools_without_system(self) -> bool:
        return self._shows([ASK], _TOOLS, OTHER_TOOL)

    @cached_property
    def tools_with_system(self) -> bool:
        return self._shows([_said("system", TEXT), ASK], _TOOLS, OTHER_TOOL)

    @cached_property
    def results(self) -> bool:
        return self._shows(_EXCHANGE, _TOOLS)

    @cached_property
    def user_after_result(self) -> bool:
        return self._shows([*_EXCHANGE, _said("user", "qzagain")], _TOOLS)

    @cached_property
    def text_beside_calls(self) -> bool:
        first, second = (assistant(text, _CALLS[:1], THOUGHT) for text in (TEXT, "qzagain"))
        rounds = [first, _result(), second, _result()]
        return self._shows([ASK, *rounds, assistant("qzlater"), ASK], _TOOLS)

    @cached_property
    def several_calls(self) -> bool:
        calling = assistant(calls=[_CALLS[0], (OTHER_TOOL, {"qzkey": TEXT})])
        return self._shows([ASK, calling, _result(0), _result(1)], _TOOLS, TEXT)

    @cached_property
    def any_call_id(self) -> bool:
        calling, id = assistant(calls=_CALLS[:1]), "call_0123456789abcdef"
        calling["tool_calls"][0]["id"] = id
        return self._shows([ASK, calling, _result() | {"tool_call_id": id}], _TOOLS)

    def role(self, name: str) -> bool:
        return self._shows([ASK, assistant(TEXT), _said(name, "qzlater")])

    def _shows(self, messages: list[Message], tools: Sequence[Message] = (), *more: str) -> bool:
        text = self._sampler.render(messages, tools, is_prompt=True)
        return all(word in text for word in (*(m["content"] for m in messages), *more))
