"""From a query to answers that the engine can run. Slow, so it is kept off the event loop."""

from dataclasses import dataclass
from functools import lru_cache

from gramdec.chat.model import ChatModel
from gramdec.chat.prompts.encoding import check_length
from gramdec.chat.tools import Toolbox
from gramdec.engine.answer.answer import Answer
from gramdec.engine.context import context_tokens
from gramdec.engine.engine import Engine
from gramdec.engine.prompt import Prompt
from gramdec.engine.request import Request
from gramdec.errors import LimitError
from gramdec.formats import compile_inline
from gramdec.fuel import Fuel
from gramdec.grammar import Grammar
from gramdec.masks.vocabulary import Vocabulary, tables_of
from gramdec.serve.errors import ApiError, blaming
from gramdec.serve.query import Query

_CACHED_GRAMMARS = 32


@dataclass(frozen=True)
class Prepared:
    """The samples of a query's first prompt, then those of the next."""

    answers: list[Answer]
    dropped: list[str]  # Keywords of the tools' schemas that are not enforced.


class Preparer:
    """All the grammar work of one query, now and while it is answered, burns one `Fuel`."""

    def __init__(self, engine: Engine, default_max_tokens: int) -> None:
        self._tokenizer = engine.tokenizer
        self._context = context_tokens(engine.model)
        self._default_max_tokens = default_max_tokens
        self._vocabulary = Vocabulary.from_tokenizer(engine.tokenizer)
        tables_of(self._vocabulary)  # Now, or the first request would pay for them.

    def count_tokens(self, query: Query) -> int:
        requests, _ = self._requests(query, Fuel())
        return sum(len(request.prompt) for request in requests)

    def prepare(self, query: Query) -> Prepared:
        fuel, answers = Fuel(), []
        requests, dropped = self._requests(query, fuel)
        for request in requests:
            budget, first = self._budget(query, len(request.prompt)), request.options["seed"]
            for index in range(query.samples):
                seed = None if first is None else first + index
                with fuel.burning():
                    answers.append(Answer(request.with_options(max_tokens=budget, seed=seed), fuel))
        return Prepared(answers, dropped)

    def _requests(self, query: Query, fuel: Fuel) -> tuple[list[Request], list[str]]:
        options = {name: value for name, value in query.options.items() if value is not None}
        if unknown := [t for t in options.get("logit_bias", ()) if t >= len(self._vocabulary)]:
            raise ApiError(f"logit_bias holds {unknown[0]}, which is not a token id", "logit_bias")
        grammar, constraint, tools = None, query.constraint, query.tools
        if constraint:
            with blaming(constraint.param), fuel.burning():
                grammar = compiled(constraint.kind, constraint.text)
        is_shown = constraint is not None and constraint.is_worth_showing and "raw" not in options
        with blaming("tools"), fuel.burning():
            toolbox = Toolbox.of(tools.definitions, tools.choice, tools.in_parallel)
        options |= {"show_schema": is_shown, "tools": toolbox}
        with blaming(query.prompt_param), fuel.burning():
            for prompt in query.prompts:
                self._check_size(prompt)
            requests = [
                Request.of(self._tokenizer, prompt, grammar, options, self._context)
                for prompt in query.prompts
            ]
        return requests, toolbox.dropped

    def _check_size(self, prompt: Prompt) -> None:
        """Refuses what is plainly too long, before it is rendered or indexed for quotes."""
        if isinstance(prompt, str):
            text, least = prompt, 0
        else:
            messages = [entry for entry in prompt if isinstance(entry, dict)]
            text = "\n".join(m["content"] for m in messages if m["role"] == "user")
            least = len(prompt) + len(messages)  # An id is a token, and a turn at least two.
        if least > self._context:
            raise LimitError(f"the prompt is over {self._context:,} tokens (limit CONTEXT_TOKENS)")
        check_length(ChatModel.of(self._tokenizer).template, text, self._context)

    def _budget(self, query: Query, prompt_tokens: int) -> int:
        room = self._context - prompt_tokens
        asked: int | None = query.options["max_tokens"]
        budget = asked or self._default_max_tokens
        if query.may_shrink_budget or not asked:
            budget = max(min(budget, room), 1)
        if budget > room:
            message = (
                f"the prompt's {prompt_tokens} tokens and max_tokens of {budget} are"
                f" more than the {self._context} that the model can hold (limit CONTEXT_TOKENS)"
            )
            raise ApiError(message, query.prompt_param, code="context_length_exceeded")
        return budget


@lru_cache(_CACHED_GRAMMARS)
def compiled(kind: str, text: str) -> Grammar:
    return Grammar(compile_inline(kind, text))
