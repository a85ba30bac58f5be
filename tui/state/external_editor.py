"""Handing the grammar to the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from gramdec.errors import GramdecError
from gramdec.syntax.source import read_source

from .grammar_file import GrammarFile


def edit_outside(file: GrammarFile, format: str | None) -> None:
    """Waits for the editor. It gets the file itself if that holds the text, and else a copy."""
    file.follow()
    if file.path and file.is_on_disk:
        _run_editor(file.path)
        file.follow()
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, file.suggested_path(format).name)
        copy.write_bytes(given := file.grammar.text.encode())
        try:
            _run_editor(copy)
        finally:  # Some editors fail after they have saved.
            if copy.read_bytes() != given:
                file.replace_text(read_source(copy).text)


def _run_editor(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through the shell, as git does it, since the variable may hold arguments.
    code = subprocess.run(f"{editor} {shlex.quote(str(path.absolute()))}", shell=True).returncode
    if code:
        raise GramdecError(
            f"'{editor}' ended with code {code}; $VISUAL or $EDITOR names the editor"
        )
