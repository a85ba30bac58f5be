"""Whether a prompt has introduced its labels itself.

Listing them once more in the last message makes it unlike the worked examples before it, and
costs a small model much of its accuracy.
"""

import re
from collections.abc import Iterable

from gramdec.chat.prompts.messages import read_messages
from gramdec.engine.prompt import Prompt, is_token_ids


def are_named(labels: Iterable[str], prompt: Prompt, system: str | None) -> bool:
    """All of them, before the last message. That one differs from row to row."""
    is_chat = isinstance(prompt, list | tuple) and not is_token_ids(prompt)
    earlier = read_messages(prompt)[:-1] if is_chat else []
    text = "\n".join([system or "", *(message["content"] or "" for message in earlier)])
    return all(re.search(rf"(?<!\w){re.escape(label)}(?!\w)", text) for label in labels)
