"""The prompt, the model and the options, as the user has typed them."""

from dataclasses import dataclass
from typing import Any

from gramdec.catalogue import resolve_model
from gramdec.engine.options import DEFAULT_MAX_TOKENS, Options, checked
from gramdec.errors import GramdecError


@dataclass(frozen=True)
class Setting:
    """One of `Options`. `kind` is `float`, `int`, `bool`, or `str` for the strategy."""

    label: str
    kind: type
    if_empty: str = ""


SETTINGS = {
    "temp": Setting("Temperature", float, "greedy"),
    "seed": Setting("Seed", int, "random"),
    "strategy": Setting("Strategy", str),
    "max_tokens": Setting("Token limit", int, str(DEFAULT_MAX_TOKENS)),
    "top_p": Setting("Top-p", float, "off"),
    "top_k": Setting("Top-k", int, "off"),
    "min_p": Setting("Min-p", float, "off"),
    "repetition_penalty": Setting("Repetition penalty", float, "off"),
    "presence_penalty": Setting("Presence penalty", float, "off"),
    "frequency_penalty": Setting("Frequency penalty", float, "off"),
    "think": Setting("Think first", bool),
    "think_budget": Setting("Thinking limit", int, "automatic"),
    "close": Setting("Close at the limit", bool),
    "draft": Setting("Draft ahead", bool),
    "show_schema": Setting("Schema in prompt", bool),
    "raw": Setting("No chat template", bool),
}
_DEFAULTS: dict[str, Any] = dict(checked({}))


class Settings:
    """What the next run begins with. A number is kept as typed, so it may be no number yet."""

    def __init__(self, prompt: str, system: str | None, options: Options, model: str) -> None:
        """`model` is empty in a replay that was given none."""
        self._given, self._given_model = dict(checked(options)), model
        self.values: dict[str, Any] = {"prompt": prompt, "system": system or "", "model": model}
        for name, setting in SETTINGS.items():
            value = self._given[name]
            if setting.kind in (int, float):
                value = "" if value == _DEFAULTS[name] else str(value)
            self.values[name] = value

    @property
    def model(self) -> str:
        return str(self.values["model"]).strip()

    @property
    def problem(self) -> str:
        """Why nothing can be run with these, or nothing."""
        try:
            self.options()
            if self.model not in ("", self._given_model):
                resolve_model(self.model)
        except GramdecError as error:
            return str(error)
        return ""

    def options(self) -> Options:
        values = {name: self._value(name) for name in SETTINGS}
        if not values["think"]:
            values["think_budget"] = None
        try:
            return checked(self._given | values)
        except GramdecError as error:
            name, _, rest = str(error).partition(" ")
            message = f"{SETTINGS[name].label} {rest}" if name in SETTINGS else str(error)
            raise GramdecError(message) from None

    def _value(self, name: str) -> Any:
        setting, value = SETTINGS[name], self.values[name]
        if setting.kind not in (int, float):
            return value
        try:
            return setting.kind(value) if value.strip() else _DEFAULTS[name]
        except ValueError:
            whole = "whole " * (setting.kind is int)
            raise GramdecError(f"{setting.label} must be a {whole}number, not {value!r}") from None
