"""The saved examples, in the file that `gramdec check --examples` reads."""

from collections.abc import Callable
from pathlib import Path

from gramdec.doctor import Example, examples_text, read_examples
from gramdec.errors import GramdecError

from .files import TrackedFile, explain_failure


def path_beside(grammar: Path) -> Path:
    return grammar.with_name(f"{grammar.stem}.examples.jsonl")


class ExampleFile:
    """Each change is saved at once. Without a file, the examples wait for the grammar's saving."""

    def __init__(self, path: Path | None) -> None:
        self.examples: list[Example] = []
        # Why the file cannot be read. It is then left alone.
        self.problem = ""
        self._file: TrackedFile | None = None
        self._removed: list[tuple[int, Example]] = []
        if path:
            self._file = TrackedFile(path)
            self._read(self._file)

    @property
    def path(self) -> Path | None:
        return self._file.path if self._file else None

    @property
    def is_unsaved(self) -> bool:
        return self._file is None and bool(self.examples)

    def follow(self, *, closely: bool = False) -> bool:
        """Take a change made outside. True if there was one."""
        if self._file is None or not self._file.look(closely=closely):
            return False
        self._read(self._file)
        return True

    def put(self, example: Example, instead_of: Example | None = None) -> int:
        """Gives its place in the list. An example of the same text gives way to it."""

        def change(examples: list[Example]) -> None:
            texts = [other.text for other in examples]
            old = instead_of.text if instead_of and instead_of.text in texts else example.text
            at = texts.index(old) if old in texts else len(texts)
            keys = example.other_keys or (examples[at].other_keys if old in texts else {})
            examples[at : at + 1] = [Example(example.text, example.valid, keys)]

        self._change(change)
        return [other.text for other in self.examples].index(example.text)

    def remove(self, example: Example) -> None:
        at = self.examples.index(example)
        self._change(lambda examples: examples.remove(example) if example in examples else None)
        self._removed.append((at, example))

    def restore(self) -> int | None:
        """Bring back the example that was removed last, and give its place."""
        if not self._removed:
            return None
        at, example = self._removed[-1]
        self._change(lambda examples: examples.insert(at, example))
        return self._removed.pop()[0]

    def copy_to(self, path: Path) -> "ExampleFile":
        """The examples of that file, followed by those of ours that it lacks."""
        other = ExampleFile(path)
        known = {example.text for example in other.examples}
        if missing := [example for example in self.examples if example.text not in known]:
            other._change(lambda examples: examples.extend(missing))
        return other

    def _read(self, file: TrackedFile) -> None:
        file.accept()
        try:
            self.examples, self.problem = [] if file.is_missing else read_examples(file.path), ""
        except GramdecError as error:
            self.examples, self.problem = [], str(error).partition("\n")[0]

    def _change(self, change: Callable[[list[Example]], None]) -> None:
        """Applied to the file as it is this moment, so that no outside change is lost."""
        self.follow(closely=True)
        if self.problem:
            raise GramdecError(f"The examples' file must be mended first: {self.problem}")
        change(examples := self.examples.copy())
        if self._file:
            try:
                self._file.write(examples_text(examples))
            except OSError as error:
                raise GramdecError(
                    f"The examples were not saved: {explain_failure(error)}"
                ) from None
        self.examples = examples
