"""`--schema FILE.py:Name`: a type, or a schema as a dict, from a Python file of the user's."""

import importlib.util
import re
import sys
import traceback
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from gramdec.errors import GrammarError
from gramdec.pda.automaton import Automaton
from gramdec.schema.types.compile import compile_schema_or_type, is_type
from gramdec.schema_options import SchemaOptions
from gramdec.text import suggestion

_REFERENCE = re.compile(r"(.+\.py)(?:::?([\w.]*))?", re.IGNORECASE)
# Not the file's own name, which could be that of a module in use.
_MODULE = "gramdec_schema_file"


def python_reference(schema: str | None) -> tuple[str, str] | None:
    """The file and the name, which may be empty. None if no Python file is meant."""
    found = _REFERENCE.fullmatch(schema or "")
    return (found[1], found[2] or "") if found else None


def compile_python_schema(file: str, name: str, options: SchemaOptions) -> Automaton:
    if not name:
        raise GrammarError(f"name the type too, as in {file}:Ticket", file=file)
    value: object = _imported(file)
    for part in name.split("."):
        if not hasattr(value, part):
            raise GrammarError(
                f"nothing is named '{part}'{suggestion(part, dir(value))}", file=file
            )
        value = getattr(value, part)
    if not (is_type(value) or isinstance(value, dict)):
        raise GrammarError(f"'{name}' is neither a type nor a schema as a dict", file=file)
    try:
        return replace(compile_schema_or_type(value, options), format="schema")
    except GrammarError as error:
        error.file = f"{file}:{name}"
        raise


def _imported(file: str) -> ModuleType:
    """As Python would run it, but not as `__main__`."""
    path = Path(file).resolve()
    if not path.is_file():
        raise GrammarError("no such file", file=file)
    try:
        with redirect_stdout(sys.stderr):  # What it prints is no part of the result.
            return _run(path)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        reason = str(getattr(error, "msg", error)).partition("\n")[0]
        raise GrammarError(f"{type(error).__name__}: {reason}", file=file, line=line) from error


def _run(path: Path) -> ModuleType:
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    root = packages[-1].parent if packages else path.parent
    sys.path += [str(folder) for folder in (root, path.parent, Path.cwd())]  # For its imports.
    # Within its packages, so that its relative imports work.
    name = ".".join([*(package.name for package in reversed(packages)), _MODULE])
    spec = importlib.util.spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
