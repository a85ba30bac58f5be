"""Keeps the spelling of a control token from becoming that token.

A cut is put inside each such spelling before the template sees it, and the prompt is encoded in
pieces. The newest transformers can do the like, but not for keys, nor for templates in Python.
"""

import secrets
from collections.abc import Collection
from typing import Any

from gramdec.chat.template import Template

# No template escapes letters and digits, and no text can guess them.
CUT = f"z{secrets.token_hex(8)}z"


def escaped(value: Any, template: Template, kept: Collection[str] = ()) -> Any:
    """JSON with a cut in every spelling of a control token but those `kept`."""
    if isinstance(value, str):
        cuts = [offset + 1 for offset, name in template.controls_in(value) if name not in kept]
        return CUT.join(
            value[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)
        )
    if isinstance(value, dict):
        return {escaped(k, template): escaped(v, template, kept) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [escaped(item, template) for item in value]
    return value
