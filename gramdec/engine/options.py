"""The options of one answer. Each is declared here once, with its default and its check."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypedDict, cast, get_args

from gramdec.errors import GramdecError
from gramdec.text import suggestion

Strategy = Literal["check-first", "mask-first", "observe"]
# From an option's name and value to the value to use.
Check = Callable[[str, Any], Any]

DEFAULT_MAX_TOKENS = 512
DEFAULT_BATCH_SIZE = 16
MOST_TOP_LOGPROBS = 20


@dataclass(frozen=True)
class Number:
    """A check of a number's kind and range."""

    least: float = 0
    most: float = math.inf
    whole: bool = False

    def __call__(self, name: str, value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, Integral if self.whole else Real):
            raise GramdecError(f"{name} must be a {'whole ' * self.whole}number, not {value!r}")
        # MLX and mlx-lm refuse numpy's numbers, and a seed's arithmetic would overflow in them.
        number = int(value) if isinstance(value, Integral) else float(value)
        if not self.least <= number <= self.most or number == math.inf:
            bounds = f"between {self.least} and {self.most}"
            bounds = f"at least {self.least}" if self.most == math.inf else bounds
            raise GramdecError(f"{name} must be {bounds}, not {number}")
        return number


COUNT = Number(whole=True)


def _flag(name: str, value: Any) -> bool:
    return bool(value)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise GramdecError(f"{name} must be a string, not {type(value).__name__}")
    return value


def _strategy(name: str, value: Any) -> Any:
    if value not in get_args(Strategy):
        known = ", ".join(get_args(Strategy))
        raise GramdecError(f"unknown strategy {value!r}; choose from {known}")
    return value


def _biases(name: str, value: Any) -> dict[int, float]:
    if not isinstance(value, Mapping):
        raise GramdecError(f"{name} must map token ids to numbers")
    biases = {}
    for key, bias in value.items():
        # JSON's keys are strings.
        token = int(key) if isinstance(key, str) and key.isdecimal() and len(key) < 20 else key
        biases[COUNT(f"a key of {name}", token)] = Number(-100, 100)(f"{name}[{token}]", bias)
    return biases


def _variables(name: str, value: Any) -> dict[str, Any]:
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise GramdecError(f"{name} must map names to values")
    return dict(value)


def _as_given(name: str, value: Any) -> Any:
    """For tools, which are checked as they are compiled."""
    return value


# The order and the defaults go into the digests of stored batches: add only at the end.
class Options(TypedDict, total=False):
    """How to answer. docs/python.md says what each option means."""

    max_tokens: Annotated[int, DEFAULT_MAX_TOKENS, COUNT]
    temp: Annotated[float, 0.0, Number()]
    top_p: Annotated[float, 1.0, Number(most=1)]
    top_k: Annotated[int, 0, COUNT]
    min_p: Annotated[float, 0.0, Number(most=1)]
    seed: Annotated[int | None, None, Number(least=-math.inf, whole=True)]
    repetition_penalty: Annotated[float | None, None, Number()]
    strategy: Annotated[Strategy, "check-first", _strategy]
    raw: Annotated[bool, False, _flag]
    show_schema: Annotated[bool, False, _flag]
    think: Annotated[bool, False, _flag]
    think_budget: Annotated[int | None, None, COUNT]
    close: Annotated[bool, True, _flag]
    draft: Annotated[bool, True, _flag]
    system: Annotated[str | None, None, _text]
    presence_penalty: Annotated[float, 0.0, Number(-2, 2)]
    frequency_penalty: Annotated[float, 0.0, Number(-2, 2)]
    logit_bias: Annotated[Mapping[int, float] | None, None, _biases]
    top_logprobs: Annotated[int, 0, Number(most=MOST_TOP_LOGPROBS, whole=True)]
    source: Annotated[str | None, None, _text]
    confidence: Annotated[bool, False, _flag]
    template_args: Annotated[Mapping[str, Any] | None, None, _variables]
    tools: Annotated[Sequence[Mapping[str, Any] | Callable[..., Any]] | None, None, _as_given]
    tool_choice: Annotated[str | Mapping[str, Any] | None, None, _as_given]
    parallel_tool_calls: Annotated[bool, True, _flag]


_DECLARED: dict[str, tuple[Any, Check]] = {
    name: get_args(annotation)[1:] for name, annotation in Options.__annotations__.items()
}


def checked(given: Mapping[str, Any]) -> Options:
    """Every option, at its default unless it is given."""
    for name in given:
        if name not in _DECLARED:
            hint = "; did you mean 'temp'?" if name == "temperature" else None
            raise UnknownOptionError(
                f"unknown option '{name}'{hint or suggestion(name, _DECLARED)}"
            )
    options = {}
    for name, (default, check) in _DECLARED.items():
        value = given.get(name, default)
        options[name] = value if value is default else check(name, value)
    if options["think_budget"] is not None and not options["think"]:
        raise GramdecError("think_budget needs think to be on")
    return cast(Options, options)


def changed(options: Options) -> dict[str, Any]:
    """Only what is off its default, so that an option added later changes nothing stored."""
    return {name: value for name, value in checked(options).items() if value != _DECLARED[name][0]}


def known(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options among other things."""
    return {name: value for name, value in values.items() if name in _DECLARED}


class UnknownOptionError(GramdecError, TypeError):
    """Also a `TypeError`, as any unknown keyword argument is."""
