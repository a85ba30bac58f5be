"""Schemas and scripts that the tests of all three APIs share."""

import json
from typing import Literal

import pydantic


class Cat(pydantic.BaseModel):
    colour: Literal["black", "white"]
    lives: int = pydantic.Field(ge=1, le=9)


def with_value(kind):
    """Every tool defines the same name, and differently."""
    properties = {"value": {"$ref": "#/$defs/value"}}
    return {"properties": properties, "required": ["value"], "$defs": {"value": kind}}


def call(name, value, key="value"):
    """In the format of the `native` server."""
    return f"<tool_call>{json.dumps({'name': name, 'arguments': {key: value}})}</tool_call>"


SCHEMAS = {
    "say": with_value({"type": "string", "maxLength": 200}),
    "flip": with_value({"type": "boolean"}),
}
UNENFORCEABLE = with_value({"type": "string", "pattern": r"(a+)\1"})
THINK_TALK_CALL = f"<think>Hm, é.</think>Let me see.{call('flip', True)}{call('say', 'Hi')}"
# Within this budget the first call is finished and the second is not.
CUT_SHORT, CUT_BUDGET = call("flip", True) + call("say", "a " * 60), 50
