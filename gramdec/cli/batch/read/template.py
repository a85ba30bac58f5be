"""`--template`: a prompt with `{Column}` where each row's cell goes."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from gramdec.errors import GramdecError
from gramdec.text import suggestion

_SPECIAL = re.compile(r"\{\{|\}\}|\\n|\{([^{}]*)\}")
_ESCAPES = {"{{": "{", "}}": "}", "\\n": "\n"}
_MOST_COLUMNS_LISTED = 40


@dataclass(frozen=True)
class Template:
    """The `words` stand around and between the `columns`."""

    words: tuple[str, ...]
    columns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        words, columns, end = [""], [], 0
        for found in _SPECIAL.finditer(text):
            words[-1] += text[end : found.start()] + _ESCAPES.get(found[0], "")
            end = found.end()
            if found[1] is not None:
                columns.append(found[1].strip())
                words.append("")
        if not columns:
            raise GramdecError("--template names no column; write one in braces, as in {Subject}")
        return cls((*words[:-1], words[-1] + text[end:]), tuple(columns))

    @classmethod
    def for_all(cls, columns: Sequence[str]) -> Self:
        """Where none is given: a `prompt` column, or a lone one, or a line for each."""
        prompts = [name for name in columns if column_key(name) == "prompt" or len(columns) == 1]
        if prompts:
            return cls(("", ""), (prompts[0],))
        labels = [f"\n{name}: " for name in columns]
        return cls((labels[0].lstrip(), *labels[1:], ""), tuple(columns))

    def over(self, columns: Sequence[str], where: str) -> Self:
        """With each column spelled as the input has it."""
        return type(self)(self.words, tuple(_find(name, columns, where) for name in self.columns))

    def fill(self, cells: Mapping[str, str]) -> str:
        values = [*(cells[name].strip() for name in self.columns), ""]
        return "".join(word + value for word, value in zip(self.words, values, strict=True))


def column_key(name: str) -> str:
    """The same however a name's case, spaces and accents were typed."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def listed(columns: Iterable[str]) -> str:
    names = [f"'{name}'" for name in columns]
    return ", ".join(names[:_MOST_COLUMNS_LISTED]) + ", …" * (len(names) > _MOST_COLUMNS_LISTED)


def _find(name: str, columns: Sequence[str], where: str) -> str:
    alike = [column for column in columns if column_key(column) == column_key(name)]
    if name in alike or len(alike) == 1:
        return name if name in alike else alike[0]
    if alike:
        raise GramdecError(f"{where}: {{{name}}} could be any of the columns {listed(alike)}")
    hint = "; write {{ and }} for braces" if '"' in name else suggestion(name, columns)
    raise GramdecError(
        f"{where}: --template names the column '{name}', but the columns are"
        f" {listed(columns)}{hint}"
    )
