"""Tells a schema's JSON from its YAML."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gramdec.errors import GrammarError
from gramdec.schema.read.json_text import JsonText
from gramdec.syntax.source import Source

if TYPE_CHECKING:
    from gramdec.schema.read.yaml_text import YamlText


def read_text(source: Source) -> JsonText | YamlText:
    """Broken JSON is often YAML that means something else, so it is reported as broken JSON."""
    name = (source.file or "").lower()
    try:
        return JsonText(source)
    except GrammarError:
        seems_json = name.endswith(".json") or source.text.lstrip().startswith(("{", "[", "/"))
        if seems_json and not name.endswith((".yaml", ".yml")):
            raise
    # Imported late: most schemas need no YAML.
    from gramdec.schema.read.yaml_text import YamlText

    return YamlText(source)
