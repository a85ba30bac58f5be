"""Invented chat templates, one for each kind of format, over a tokenizer of single bytes."""

import functools
import re

from mlx_lm.tokenizer_utils import TokenizerWrapper
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

END = "<|stop|>"
CONTROL = re.compile(r"<\|[^<>\s]+\|>")

TURNS = """
{%- if tools %}<|tools|>{{ tools | tojson }}{% endif %}
{%- for m in messages %}
{%- if m.role == "assistant" %}<|bot|>REPLY<|stop|>
{%- else %}<|from|>{{ m.role }}: {{ m.content }}<|stop|>{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}<|bot|>OPENING{% endif %}"""
MUSING = "{% if m.thinking %}<|muse|>{{ '\n' + m.thinking + '\n' }}<|done|>{{ '\n\n' }}{% endif %}"
EACH_CALL = "{% for c in m.tool_calls or [] %}{% set f = c.function %}CALL{% endfor %}"
GUILLEMETS = """
{%- macro spell(v) %}
{%- if v is string %}<|q|>{{ v }}<|q|>
{%- elif v is mapping %}{{ "{" }}{% for k, x in v | dictsort %}{{ k }}:{{ spell(x) }}
{{- "," if not loop.last }}{% endfor %}{{ "}" }}
{%- elif v is sequence %}[{% for x in v %}{{ spell(x) }}{{ "," if not loop.last }}{% endfor %}]
{%- else %}{{ v | tojson }}{% endif %}
{%- endmacro %}"""


def template(reply, opening=""):
    return TURNS.replace("REPLY", reply).replace("OPENING", opening)


def calling(call, before=MUSING + "{{ m.content }}", opening=""):
    return template(before + EACH_CALL.replace("CALL", call), opening)


TEMPLATES = {
    "json": calling(
        """<|use|>{"tool": "{{ f.name }}", "with": {{ f.arguments | tojson }}}<|used|>""",
        before="{{ '<|muse|><|done|>' if not m.thinking }}" + MUSING + "{{ m.content }}",
        opening="{{ '<|muse|><|done|>' if not enable_thinking }}",
    ),
    "json as text": calling("<|use|>{{ f.name }}<|id|>{{ c.id }}<|with|>{{ '' + f.arguments }}"),
    "unmarked json": template(
        """{% if m.tool_calls %}{% set f = m.tool_calls[0].function -%}
        {"name": "{{ f.name }}", "given": {{ f.arguments | tojson }}}
        {%- else %}{{ m.content }}{% endif %}"""
    ),
    "tags": calling(
        "{{ '\n' }}<|use|><do={{ f.name }}>{% for k, v in f.arguments.items() %}"
        "{{ '\n<arg=%s>\n%s\n</arg>' % (k, v) }}{% endfor %}{{ '\n' }}</do><|used|>",
        before="<|muse|>{{ m.thinking }}<|done|>{{ m.content }}",
        opening="<|muse|>",
    ),
    "typed tags": template(
        MUSING + "{{ m.content }}{% if m.tool_calls %}<calls>"
        + EACH_CALL.replace(
            "CALL",
            """<do name="{{ f.name }}">{% for k, v in f.arguments.items() %}<arg name="{{ k }}" """
            """raw="{{ v is string }}">{{ v if v is string else v | tojson }}</arg>"""
            "{% endfor %}</do>",
        )
        + "</calls>{% endif %}"
    ),
    "python": template(
        MUSING + "{{ m.content }}{% if m.tool_calls %}<|use|>["
        + EACH_CALL.replace(
            "CALL",
            "{{ f.name }}({% for k, v in f.arguments.items() %}{{ '%s=%r' % (k, v) }}"
            "{{ ', ' if not loop.last }}{% endfor %}){{ ', ' if not loop.last }}",
        )
        + "]<|used|>{% endif %}"
    ),
    "quote tokens": GUILLEMETS + calling("<|use|>run:{{ f.name }}{{ spell(f.arguments) }}<|used|>"),
    "channels": "{# <|constrain|> #}"
    + template(
        "{% if m.thinking %}<|channel|>analysis<|message|>{{ m.thinking }}<|end|><|bot|>{% endif %}"
        "{% if m.tool_calls %}{% set f = m.tool_calls[0].function %} to=functions.{{ f.name }}"
        "<|channel|>commentary json<|message|>{{ f.arguments | tojson }}"
        "{% else %}<|channel|>final<|message|>{{ m.content }}{% endif %}"
    ),
    "blocks": template(
        "{% if m.thinking %}<|muse|>{{ m.thinking }}<|over|><|bot|>{% endif %}"
        "{% if m.content is string %}<|say|>{{ m.content }}<|over|>{% endif %}"
        + EACH_CALL.replace(
            "CALL",
            "{{ '<|bot|>' if m.content is string or not loop.first }}{{ f.name }}<|with|>"
            """{"name":"{{ f.name }}","args":{{ f.arguments | tojson }}}<|over|>""",
        )
    ),
}  # fmt: skip
NO_TOOLS = template("{{ m.content }}").replace("{%- if tools %}", "{%- if false %}")


@functools.cache
def tokenizer_for(chat_template, markers=()):
    """`markers` are added tokens that are not special."""
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), '"}', "><", "ĊĊ"]
    merges = [('"', "}"), (">", "<"), ("Ċ", "Ċ")]
    backend = Tokenizer(models.BPE({piece: id for id, piece in enumerate(pieces)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=END)
    tokenizer.add_tokens(sorted(set(CONTROL.findall(chat_template))), special_tokens=True)
    tokenizer.add_tokens(list(markers))
    tokenizer.chat_template = chat_template
    return TokenizerWrapper(tokenizer)
