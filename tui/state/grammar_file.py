"""The grammar's text as it is being edited, and the file that it belongs to."""

import tempfile
from dataclasses import replace
from pathlib import Path, PurePath

from gramdec.engine.trace.records import GrammarText
from gramdec.errors import GramdecError
from gramdec.syntax.source import read_source

from .files import TrackedFile, back_up, is_same_file, write_file

_SUFFIXES = {"schema": "json", "choices": "json", "regex": "txt"}


class GrammarFile:
    """It follows the file while it has no edits of its own. If both change, both are kept."""

    def __init__(self, grammar: GrammarText, path: Path | None) -> None:
        """There is no `path` for a grammar that is bundled, inline or from a trace."""
        self.grammar = grammar
        # How often the text was replaced other than by typing.
        self.replacements = 0
        self._file = TrackedFile(path) if path else None
        self._saved_text = grammar.text
        self._unreadable = ""
        self._has_warned_of_overwriting = False
        self.follow(dropping_edits=True)  # It may have changed since `grammar` was read.

    @property
    def path(self) -> Path | None:
        return self._file.path if self._file else None

    @property
    def name(self) -> str:
        grammar = self.grammar
        return PurePath(grammar.file).name if grammar.file else grammar.format or "grammar"

    @property
    def is_edited(self) -> bool:
        return self.grammar.text != self._saved_text

    @property
    def is_unsaved(self) -> bool:
        return self.is_edited or bool(self._file and self._file.is_deleted)

    @property
    def is_on_disk(self) -> bool:
        """Whether the file holds just this text."""
        file = self._file
        return bool(file and file.known is not None and not file.has_changed and not self.is_edited)

    @property
    def conflict(self) -> str:
        """What has happened to the file that this text does not reflect, or nothing."""
        if self._file is None or not self._file.has_changed:
            return ""
        if self._file.is_deleted:
            return f"{self.name} was deleted outside. Saving writes it again."
        return self._unreadable or f"{self.name} was changed outside, and you have edits here."

    def suggested_path(self, format: str | None) -> Path:
        if self.grammar.file:
            return self.path or Path(self.name)
        return Path(f"grammar.{_SUFFIXES.get(format or '', format or 'ebnf')}")

    def edit(self, text: str) -> None:
        self.grammar = replace(self.grammar, text=text)

    def replace_text(self, text: str) -> None:
        self.edit(text)
        self.replacements += 1

    def follow(self, *, dropping_edits: bool = False) -> bool:
        """Take a change made outside, if nothing is lost by that. True if there is news."""
        file = self._file
        if file is None:
            return False
        has_news = file.look(closely=dropping_edits)
        if has_news:
            self._unreadable, self._has_warned_of_overwriting = "", False
        is_due = has_news or dropping_edits or (file.has_changed and not self.is_edited)
        if not is_due or file.is_missing or (self._unreadable and not dropping_edits):
            return has_news
        try:
            text = read_source(file.path).text
        except GramdecError as error:
            self._unreadable = str(error).partition("\n")[0]
            return True
        if dropping_edits or not self.is_edited or text == self.grammar.text:
            self.replace_text(text)
        elif text != self._saved_text:
            return True
        self._saved_text = text
        file.accept()
        return True

    def save(self, path: Path, overwrite: bool) -> str | None:
        """From now on that is the grammar's file. Gives a remark if a copy was kept."""
        text, remark = self.grammar.text, None
        if self._file and is_same_file(path, self._file.path):
            remark = self._keep_outside_change(self._file, overwrite)
            self._file.write(text)
        else:
            write_file(path, text, overwrite)
            self._file = TrackedFile(path)
            self.grammar = replace(self.grammar, file=str(path))
        self._saved_text, self._unreadable = text, ""
        return remark

    def rescue(self) -> str:
        """Write the text to a new temporary file, and give its name."""
        with tempfile.NamedTemporaryFile(prefix="gramdec-", suffix=".txt", delete=False) as file:
            file.write(self.grammar.text.encode(errors="backslashreplace"))
        return file.name

    def _keep_outside_change(self, file: TrackedFile, overwrite: bool) -> str | None:
        if file.look(closely=True):
            self._has_warned_of_overwriting = False
        if not file.has_changed or file.is_missing:
            return None
        if not (overwrite and self._has_warned_of_overwriting):
            self._has_warned_of_overwriting = True
            raise GramdecError(
                f"{self.name} was changed outside. Choose another name, or press Ctrl-O to"
                " replace it and keep that version in a .bak file."
            )
        copy = back_up(file.path)
        file.accept()
        return f"The outside version is in {copy.name}."
