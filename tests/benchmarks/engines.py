"""gramdec and its peers behind one interface. Each must deliver its mask as an MLX array."""

import json
from functools import partial
from importlib.util import find_spec

import mlx.core as mx
import numpy as np

from gramdec import Grammar, Vocabulary
from gramdec.masks.logits import apply_mask


class Gramdec:
    def __init__(self, tokenizer):
        self.vocabulary = Vocabulary.from_tokenizer(tokenizer)

    def start(self, schema):
        matcher = Grammar.from_schema(schema, extra_keys=True).matcher(self.vocabulary)
        self.mask, self.advance, self.reset = matcher.mask, matcher.advance, matcher.reset


class Llguidance:
    def __init__(self, tokenizer):
        import llguidance.hf
        import llguidance.numpy

        self.library = llguidance
        self.vocabulary = llguidance.hf.from_tokenizer(tokenizer)
        self.bits = np.zeros((1, -(-self.vocabulary.vocab_size // 32)), np.int32)

    def start(self, schema):
        source = self.library.LLMatcher.grammar_from_json_schema(json.dumps(schema))
        self.matcher = self.library.LLMatcher(self.vocabulary, source, log_level=0)
        if self.matcher.is_error():
            raise ValueError(self.matcher.get_error())
        self.reset = self.matcher.reset

    def mask(self):
        self.library.numpy.fill_next_token_bitmask(self.matcher, self.bits)
        return mx.array(self.bits[0].view(np.uint32))

    def advance(self, token):
        return self.matcher.try_consume_tokens([token]) == 1

    def masked(self, logits):
        return apply_mask(logits, self.mask())


class Xgrammar:
    def __init__(self, tokenizer, dynamic):
        import xgrammar

        self.library = xgrammar
        info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=len(tokenizer))
        self.compiler = xgrammar.GrammarCompiler(info, enable_dynamic_compilation=dynamic)
        self.bits = xgrammar.allocate_token_bitmask(1, len(tokenizer))

    def start(self, schema):
        compiled = self.compiler.compile_json_schema(json.dumps(schema), strict_mode=False)
        self.matcher = self.library.GrammarMatcher(compiled)
        self.advance, self.reset = self.matcher.accept_token, self.matcher.reset

    def mask(self):
        self.matcher.fill_next_token_bitmask(self.bits)
        return mx.array(self.bits.numpy())


def installed_engines():
    engines = {"gramdec": Gramdec}
    if find_spec("llguidance"):
        engines["llguidance"] = Llguidance
    if find_spec("xgrammar"):
        engines["XGrammar"] = partial(Xgrammar, dynamic=False)
        engines["XGrammar, dynamic"] = partial(Xgrammar, dynamic=True)
    return engines
