"""The options of one generation, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, cast, get_args

from gramdec.errors import GramdecError

Strategy = Literal["check-first", "mask-first", "observe"]

DEFAULT_MAX_TOKENS = 512
DEFAULT_BATCH_SIZE = 16


@dataclass(frozen=True, kw_only=True)
class Options:
    max_tokens: int = DEFAULT_MAX_TOKENS
    temp: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    seed: int | None = None
    repetition_penalty: float | None = None
    strategy: Strategy = "check-first"
    raw: bool = False
    show_schema: bool = False
    think: bool = False
    think_budget: int | None = None
    close: bool = True
    draft: bool = True

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among a function's arguments, for those that spell them out."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            # MLX and mlx-lm refuse numpy's numbers, and a seed's arithmetic would overflow in them.
            if isinstance(value, Real) and not isinstance(value, bool):
                plain = int(value) if isinstance(value, Integral) else float(value)
                object.__setattr__(self, name, plain)
        check_number("max_tokens", self.max_tokens, whole=True)
        check_number("temp", self.temp)
        check_number("top_p", self.top_p, most=1)
        check_number("top_k", self.top_k, whole=True)
        check_number("min_p", self.min_p, most=1)
        if self.seed is not None:
            check_number("seed", self.seed, least=-math.inf, whole=True)
        if self.repetition_penalty is not None:
            check_number("repetition_penalty", self.repetition_penalty)
        if self.think_budget is not None:
            check_number("think_budget", self.think_budget, whole=True)
            if not self.think:
                raise GramdecError("think_budget needs think to be on")
        if self.strategy not in get_args(Strategy):
            known = ", ".join(get_args(Strategy))
            raise GramdecError(f"unknown strategy {self.strategy!r}; choose from {known}")


def check_number(
    name: str, value: object, *, least: float = 0, most: float = math.inf, whole: bool = False
) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        raise GramdecError(f"{name} must be a {'whole ' * whole}number, not {value!r}")
    if not least <= cast(float, value) <= most or value == math.inf:
        bounds = f"at least {least}" if most == math.inf else f"between {least} and {most}"
        raise GramdecError(f"{name} must be {bounds}, not {value}")
