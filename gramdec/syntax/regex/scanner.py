"""A place in a regex's text, with the flags that hold there."""

import re

from gramdec.errors import GrammarError, UnsupportedError
from gramdec.syntax.source import Source


class Scanner:
    def __init__(self, source: Source, flags: int) -> None:
        self.source, self.text = source, source.text
        self.flags = int(flags)
        self.at = 0

    def has(self, flag: re.RegexFlag) -> bool:
        return bool(self.flags & flag.value)

    def take(self, text: str) -> bool:
        """Step over the text if it comes next."""
        found = self.text.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Step over the pattern if it comes next."""
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def error(self, problem: str, offset: int) -> GrammarError:
        return self.source.error(f"bad regular expression: {problem}", offset)

    def refusal(self, feature: str, offset: int) -> GrammarError:
        return self.source.error(f"{feature} cannot be enforced", offset, UnsupportedError)
