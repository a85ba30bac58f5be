"""Following a file that other programs may change, and saving without harm to what is there."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

from gramdec import limits
from gramdec.bundled import bundled_grammars
from gramdec.errors import GramdecError


class TrackedFile:
    """A path, and the bytes that were last read from it or written to it: None for no file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._signature = self._stat()
        self.known = self._latest = self._read()

    @property
    def has_changed(self) -> bool:
        """Whether the last `look` found another program's work."""
        return self._latest != self.known

    @property
    def is_missing(self) -> bool:
        return self._latest is None

    @property
    def is_deleted(self) -> bool:
        return self.is_missing and self.has_changed

    def look(self, *, closely: bool = False) -> bool:
        """True if there is news. Unless `closely`, the file's size and times are trusted."""
        signature, before = self._stat(), self._latest
        if closely or signature != self._signature:
            self._signature, self._latest = signature, self._read()
        return self._latest != before

    def accept(self) -> None:
        """Take what the last `look` found as known."""
        self.known = self._latest

    def write(self, text: str) -> None:
        """Raises `FileExistsError` rather than replace anything but the known bytes."""
        self.look(closely=True)
        if self.has_changed and not self.is_missing:
            raise FileExistsError(self.path)
        if self.known and self.known.count(b"\r\n") == self.known.count(b"\n") > 0:
            text = text.replace("\n", "\r\n")
        write_file(self.path, text, overwrite=not self.is_missing)
        self.known = self._latest = text.encode()

    def _stat(self) -> tuple[int, ...]:
        try:
            stat = self.path.stat()
        except OSError:
            return ()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns

    def _read(self) -> bytes | None:
        if not os.path.isfile(self.path):
            return None
        try:
            with self.path.open("rb") as file:
                return file.read(limits.FILE_BYTES + 1)
        except OSError:
            return None


def is_bundled(path: Path) -> bool:
    folders = {grammar.resolve().parent for grammar in bundled_grammars().values()}
    return Path(os.path.realpath(path)).parent in folders


def is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)  # Also where the disk ignores case, as a Mac's does.
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def write_file(path: Path, text: str, overwrite: bool) -> None:
    data, path = text.encode(), Path(os.path.realpath(path))
    if is_bundled(path):
        raise GramdecError("The bundled grammars stay as they are; choose another folder.")
    if path.exists() and not path.is_file():
        raise GramdecError("That is not a file's name.")
    if not (overwrite and path.exists()):
        with path.open("xb") as file:
            file.write(data)
        return
    if not os.access(path, os.W_OK):
        raise GramdecError("That file is read-only.")
    # Written beside it first, so that a full disk leaves the old file whole.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        fresh = Path(folder, path.name)
        fresh.write_bytes(data)
        shutil.copymode(path, fresh)
        fresh.replace(path)


def back_up(path: Path) -> Path:
    """Copy a file to the first free name of `NAME.bak`, `NAME.2.bak` and so on."""
    names = (f"{path}{f'.{n}' * (n > 1)}.bak" for n in itertools.count(1))
    return Path(shutil.copy2(path, next(name for name in names if not os.path.lexists(name))))


def explain_failure(error: Exception) -> str:
    """Any error, in a line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, GramdecError) else f"{type(error).__name__}: {error}"
