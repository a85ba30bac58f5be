"""From a request to work for the model. Slow, so it is kept off the event loop and the worker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import mlx.core as mx

from gramdec import limits
from gramdec.decode.generation import Generation, Proposal
from gramdec.decode.prompt import encode_prompt
from gramdec.decode.records import Step
from gramdec.grammar import automaton_of
from gramdec.masks.vocabulary import Vocabulary, tables_of
from gramdec.serve.allowance import Allowance
from gramdec.serve.answer import Answer, Piece
from gramdec.serve.constraints import ANY_TEXT, cached_constraint
from gramdec.serve.errors import ApiError, blaming
from gramdec.serve.request import Request
from gramdec.serve.tool_format import ToolFormat
from gramdec.serve.tool_grammar import tool_grammars

Deliver = Callable[[Piece | ApiError], object]


@dataclass
class Job:
    generation: Generation
    answer: Answer
    deliver: Deliver
    is_abandoned: bool = False


class _Metered(Generation):
    """The worker serves everyone, so a grammar may take only its allowance of the worker's time."""

    allowance: Allowance

    def propose(self, logits: mx.array, mask_first: bool = False) -> Proposal:
        self.allowance.add_token()
        with self.allowance.spending():
            return super().propose(logits, mask_first)

    def settle(self, proposal: Proposal, drafted: int | None = None) -> Step:
        with self.allowance.spending():
            return super().settle(proposal, drafted)


class JobMaker:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._context = _context_tokens(model)
        self._format = ToolFormat.of(tokenizer)
        # Now, or the first request would pay for them out of its allowance.
        for vocabulary in (Vocabulary.from_tokenizer(tokenizer), self._format.vocabulary):
            tables_of(vocabulary)

    def make(self, request: Request, deliver: Deliver) -> Job:
        allowance, constraint, vocabulary = Allowance(), request.constraint or ANY_TEXT, None
        with blaming("tools" if request.toolbox else constraint.param), allowance.spending():
            if request.toolbox:
                grammar, calls = tool_grammars(request.toolbox, request.constraint, self._format)
                answer, vocabulary = Answer([self._format.opening], calls), self._format.vocabulary
            else:
                grammar = cached_constraint(constraint)
                answer = Answer([text.encode(errors="surrogatepass") for text in request.stop])
        describe = automaton_of(grammar).describe_schema if request.options.show_schema else None
        tokens = self._encode(request, describe() if describe else None)
        options = replace(request.options, show_schema=False)
        with allowance.spending():
            generation = _Metered(self._tokenizer, tokens, grammar, options, vocabulary)
        generation.allowance = allowance
        return Job(generation, answer, deliver)

    def _encode(self, request: Request, schema: str | None) -> list[int]:
        prompt, tools, options = request.prompt, None, request.options
        param = "prompt" if options.raw else "messages"
        if not options.raw:
            prompt, tools = self._format.conversation(prompt, request.toolbox)
        with blaming(param):
            tokens = encode_prompt(self._tokenizer, prompt, options, schema, tools)
        if len(tokens) + options.max_tokens > self._context:
            message = (
                f"the prompt's {len(tokens)} tokens and max_tokens of {options.max_tokens} are"
                f" more than the {self._context} that the model can hold"
            )
            raise ApiError(message, param, code="context_length_exceeded")
        return tokens


def _context_tokens(model: Any) -> int:
    shape = getattr(model, "args", None)
    stated = (getattr(shape, name, None) for name in ("max_position_embeddings", "n_positions"))
    return next(filter(None, stated), limits.CONTEXT_TOKENS)
