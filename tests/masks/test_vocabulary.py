import shutil
from importlib import metadata

import mlx.core as mx
import pytest
from mlx_lm.tokenizer_utils import TokenizerWrapper
from tokenizers import Tokenizer, decoders, models
from transformers import AutoTokenizer, LlamaTokenizer, PreTrainedTokenizerFast

import gramdec
from gramdec import GramdecError, Grammar, Vocabulary
from tests.support.models import PROMPT, REAL_MODEL, Scripted, encode, random_llama
from tests.support.tokens import allowed_tokens, legal_tokens

TEXT = 'a "b"\n\t\x00é 雨🦉'


@pytest.fixture(scope="module")
def sentencepiece(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mistral")
    model = metadata.distribution("mistral-common").locate_file(
        "mistral_common/data/tokenizer.model.v1"
    )
    shutil.copy(model, folder / "tokenizer.model")
    return LlamaTokenizer.from_pretrained(folder)


def spelled(tokenizer, text):
    vocabulary = Vocabulary.from_tokenizer(tokenizer)
    return b"".join(vocabulary[token] for token in encode(text, tokenizer))


def test_byte_level_tokens_spell_the_text(tokenizer):
    assert spelled(tokenizer, TEXT) == TEXT.encode()


def test_sentencepiece_tokens_spell_the_text_and_its_added_space(sentencepiece):
    assert spelled(sentencepiece, TEXT) == b" " + TEXT.encode()


def test_sentencepiece_output_has_no_added_space(sentencepiece):
    model = Scripted("up", tokenizer=sentencepiece, width=len(sentencepiece))
    result = gramdec.generate(model, sentencepiece, PROMPT, Grammar.from_choices(["up"]))
    assert (result.text, result.finish_reason) == ("up", "complete")


def test_sentencepiece_masks_equal_checking_each_token(sentencepiece):
    vocabulary = Vocabulary.from_tokenizer(sentencepiece)
    matcher = Grammar.load("json").matcher(vocabulary)
    for token in encode('["🦉', sentencepiece)[:3]:
        assert matcher.advance(token)
        assert legal_tokens(matcher) == allowed_tokens(matcher, vocabulary)


def test_a_character_may_be_split_across_tokens(tokenizer):
    steps = list(
        gramdec.stream_generate(Scripted("🦉"), tokenizer, PROMPT, Grammar.from_regex("."))
    )
    assert len(steps) > 1
    assert [step.text for step in steps] == [""] * (len(steps) - 1) + ["🦉"]


def test_control_tokens_never_match_text(tokenizer):
    matcher = Grammar.load("json").matcher(Vocabulary.from_tokenizer(tokenizer))
    assert matcher.advance(*encode('"'))
    assert legal_tokens(matcher).isdisjoint(tokenizer.added_tokens_decoder)


def test_added_words_are_text_but_added_markers_are_not():
    tokenizer = AutoTokenizer.from_pretrained(REAL_MODEL)
    before = Vocabulary.from_tokenizer(tokenizer)
    tokenizer.add_tokens(["<think>", "two words"])
    vocabulary = Vocabulary.from_tokenizer(tokenizer)
    assert [vocabulary[len(before)], vocabulary[len(before) + 1]] == [b"", b"two words"]


def test_every_end_token_is_legal_exactly_in_a_sentence(tokenizer):
    several = TokenizerWrapper(tokenizer._tokenizer, eos_token_ids=[0, 2])
    matcher = Grammar.from_regex("1+").matcher(Vocabulary.from_tokenizer(several))
    assert legal_tokens(matcher) == set(encode("1"))
    matcher.advance(*encode("1"))
    assert legal_tokens(matcher) == {0, 2, *encode("1")}


@pytest.mark.parametrize("width", [1000, 49152, 49152 + 77])
def test_logits_may_be_narrower_or_wider_than_the_tokenizer(tokenizer, width):
    grammar = Grammar.from_regex("(?s).*")
    for vocabulary in (
        Vocabulary.from_tokenizer(tokenizer),
        Vocabulary.from_tokenizer(tokenizer, size=width),
    ):
        matcher = grammar.matcher(vocabulary)
        assert matcher.mask().shape == (-(-len(vocabulary) // 32),)
        masked = matcher.apply(mx.zeros((2, width), mx.bfloat16))
        assert (masked.shape, masked.dtype) == ((2, width), mx.bfloat16)
        assert masked[1, 999] == 0 and mx.all(masked[:, 49152:] == -mx.inf)
        assert not matcher.allows(49152) and not matcher.allows(-1)


def test_a_narrow_model_is_never_given_a_token_that_it_lacks(tokenizer):
    grammar = Grammar.from_regex("[a-z]* international")
    result = gramdec.generate(random_llama(width=500), tokenizer, PROMPT, grammar, max_tokens=20)
    assert grammar.accepts(result.text) and max(result.tokens) < 500


def test_a_vocabulary_is_made_once(tokenizer):
    assert Vocabulary.from_tokenizer(tokenizer) is Vocabulary.from_tokenizer(tokenizer)


def test_an_unknown_kind_of_tokenizer_is_refused_by_name():
    core = Tokenizer(models.WordPiece({"[UNK]": 0, "##a": 1}))
    core.decoder = decoders.WordPiece()
    with pytest.raises(GramdecError, match="WordPiece"):
        Vocabulary.from_tokenizer(PreTrainedTokenizerFast(tokenizer_object=core))
