"""All that is known of how one model chats. Each part is learnt when it is first needed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from gramdec.chat.formats.calls import UnlearntError, learn_calls
from gramdec.chat.formats.marks import shown
from gramdec.chat.formats.samples import Sampler
from gramdec.chat.formats.shapes import PLAIN_CALLS, CallFormat, ReplyFormat
from gramdec.chat.formats.turns import learn_turn, usual_thought
from gramdec.chat.prompts.abilities import Abilities
from gramdec.chat.prompts.escaping import escaped
from gramdec.chat.prompts.fallback import PLAIN_EXAMPLE
from gramdec.chat.proof import prove
from gramdec.chat.template import Message, Template, has_chat_template
from gramdec.chat.tools import KEPT_TOOLS, Tool
from gramdec.masks.vocabulary import Vocabulary

_known: WeakKeyDictionary[Any, tuple[object, ChatModel]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Calling:
    """How a model is to call tools. `obstacle` says why that is not in its own way."""

    format: CallFormat
    example: str
    obstacle: str | None = None

    @property
    def is_native(self) -> bool:
        return self.obstacle is None


class ChatModel:
    """One for each tokenizer; see `of`."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.sampler = Sampler(template)
        self.abilities = Abilities(self.sampler)
        self.escaped_definition = lru_cache(KEPT_TOOLS)(self._escaped_definition)

    @classmethod
    def of(cls, tokenizer: Any) -> ChatModel:
        vocabulary = Vocabulary.from_tokenizer(tokenizer)
        # A tokenizer's tokens and its template can be changed at any time.
        version = vocabulary, str(tokenizer.chat_template)
        known = _known.get(tokenizer)
        if known is None or known[0] != version:
            known = _known[tokenizer] = version, cls(Template(tokenizer, vocabulary))
        return known[1]

    @cached_property
    def format(self) -> ReplyFormat:
        """Of a reply in a chat."""
        if has_chat_template(self.template.tokenizer):
            return learn_turn(self.sampler)
        return ReplyFormat(usual_thought(self.template))

    @cached_property
    def raw_format(self) -> ReplyFormat:
        """Of what follows a prompt that gramdec did not put through the template."""
        is_plain = not self.format.text.opening
        return ReplyFormat(self.format.thought if is_plain else usual_thought(self.template))

    @cached_property
    def calls(self) -> Calling:
        try:
            if not has_chat_template(self.template.tokenizer):
                raise UnlearntError("the model has no chat template")
            calls = learn_calls(self.sampler, self.format)
            prove(self.sampler, self.format, calls)
            if not self.abilities.results:
                raise UnlearntError("the chat template does not show a tool's result")
        except UnlearntError as error:
            return Calling(PLAIN_CALLS, PLAIN_EXAMPLE, str(error))
        example = self.sampler.answer(self.format.thought, "", [("NAME", {"KEY": "VALUE"})])
        return Calling(calls, shown(example).strip())

    def _escaped_definition(self, tool: Tool) -> Message:
        definition: Message = escaped(tool.definition, self.template)
        return definition
