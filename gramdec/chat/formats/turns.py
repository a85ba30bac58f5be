"""Learns the marks around a thought and around the text of a reply."""

from gramdec.chat.formats.marks import has_token, shown, trigger, words
from gramdec.chat.formats.samples import (
    ASK,
    TEXT,
    THOUGHT,
    TOOL,
    Sampler,
    assistant,
    definitions,
)
from gramdec.chat.formats.shapes import Block, ReplyFormat
from gramdec.chat.template import Template


def usual_thought(template: Template) -> Block:
    """Where no template shows one: mlx-lm's markers for this tokenizer, or else `<think>`."""
    markers = [getattr(template.tokenizer, name, None) for name in ("think_start", "think_end")]
    if not all(markers):
        is_mistral = {"[THINK]", "[/THINK]"} <= template.control_names
        markers = ["[THINK]", "[/THINK]"] if is_mistral else ["<think>", "</think>"]
    return Block(*(template.labelled(str(marker)) for marker in markers))


def learn_turn(sampler: Sampler) -> ReplyFormat:
    learnt = _thought_before_text(sampler) or _thought_before_call(sampler)
    thought = learnt or usual_thought(sampler.template)
    unmatched, plain = sampler.reply(assistant(TEXT))
    opening, found, closing = sampler.answer(thought, TEXT).partition(TEXT.encode())
    # Marks of mere text are the model's to write or leave out, as any text is.
    is_marked = found and has_token(opening) and unmatched.strip() in (b"", thought.opening.strip())
    opening = opening if is_marked else b""
    closing = trigger(closing) if closing.lstrip().startswith(b"\xff") else b""
    thought = Block(thought.opening, thought.closing.removesuffix(opening))
    skipped = plain.partition(TEXT.encode())[0].removesuffix(opening)
    is_skipped = found and not unmatched and skipped.strip() == thought.closing.strip()
    prompts = {sampler.render([ASK], think=think, is_prompt=True) for think in (True, False)}
    return ReplyFormat(
        thought,
        Block(opening, closing),
        empty_thought=skipped if is_skipped else b"",
        has_thoughts=learnt is not None or _removes_past(sampler, thought),
        has_thinking_switch=len(prompts) > 1,
    )


def _thought_before_text(sampler: Sampler) -> Block | None:
    """Its closing still runs on to the text."""
    reply = sampler.reply(assistant(TEXT, thought=THOUGHT))[1]
    opening, _, rest = reply.partition(THOUGHT.encode())
    closing, found, _ = rest.partition(TEXT.encode())
    return _block(sampler, opening, closing) if found else None


def _thought_before_call(sampler: Sampler) -> Block | None:
    """Some templates show a thought only while a call waits for its result."""
    calls = [(TOOL, {"qzkey": 1})]
    reply = sampler.reply(assistant(calls=calls, thought=THOUGHT), definitions(calls))[1]
    opening, _, rest = reply.partition(THOUGHT.encode())
    return _block(sampler, opening, trigger(rest)) if TOOL.encode() in rest else None


def _removes_past(sampler: Sampler, thought: Block) -> bool:
    """A template that never writes a thought may still cut one out of an earlier answer."""
    past = assistant(shown(thought.opening) + THOUGHT + shown(thought.closing) + TEXT)
    text = sampler.render([ASK, past, ASK], is_prompt=True)
    return TEXT in text and THOUGHT not in text


def _block(sampler: Sampler, opening: bytes, closing: bytes) -> Block | None:
    if not opening.strip():  # The prompt has opened it, with its last tag or token.
        parts = words(sampler.prompt_ending())
        tags = [i for i, part in enumerate(parts) if has_token(part) or part.endswith(b">")]
        opening = b"".join(parts[tags[-1] :]) if tags else b""
    return Block(opening, closing) if opening.strip() and closing.strip() else None
