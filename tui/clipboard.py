"""Copying, also in the terminals that ignore the escape sequence for it."""

import os
import shutil
import subprocess
from typing import Any

from textual.app import App

from gramdec.text import printable


def copy(app: App[Any], text: str, what: str) -> None:
    """Control characters are spelled out, since a clipboard often ends up in a terminal."""
    text = printable(text, keep="\n\t")
    app.copy_to_clipboard(text)
    # Apple's Terminal is one of those.
    if not app.is_headless and (pbcopy := shutil.which("pbcopy")):
        environment = os.environ | {"LC_ALL": "en_US.UTF-8"}
        subprocess.run([pbcopy], input=text.encode(), env=environment, capture_output=True)
    app.notify(f"Copied {what}.")
