"""`--choice` with `--confidence`: each label is weighed, and none is generated."""

from gramdec.engine.options import Options, changed
from gramdec.errors import GramdecError

# These say nothing of labels, which are always whole.
_WITHOUT_EFFECT = ("confidence", "max_tokens", "close", "draft", "seed")


def weighing_options(options: Options) -> Options:
    """Those for `Engine.choose`."""
    for name in changed(options):
        if name not in (*_WITHOUT_EFFECT, "raw", "show_schema"):
            raise GramdecError(
                "--choice with --confidence weighs the labels and samples nothing,"
                f" so it takes no --{name.replace('_', '-')}"
            )
    kept = Options(raw=options["raw"])
    return kept if options["show_schema"] else kept | Options(show_schema=False)
