"""Loading a model by the name that stands in the settings."""

from collections.abc import Callable
from typing import Any

from gramdec.catalogue import default_alias
from gramdec.cli.flags import ModelFlags, changed_fields

# Takes what is going on, in words.
Report = Callable[[str], None]


class Models:
    """An adapter, and trust in a model's own code, hold only for the model they were given with."""

    def __init__(self, flags: ModelFlags) -> None:
        self.given = flags.model or default_alias()
        self._arguments = {k: value for k, value in changed_fields(flags).items() if k != "model"}

    def arguments(self, name: str) -> dict[str, Any]:
        """Those of `Engine.load`, beside the name."""
        return self._arguments if name == self.given else {}

    def load(self, name: str, report: Report) -> tuple[Any, Any]:
        def show(done: int, total: int) -> None:
            megabytes = f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            report(f"downloading the model: {megabytes}" if done < total else "loading the model")

        return ModelFlags(name, **self.arguments(name)).load(on_download=show)
