"""Pydantic's JSON Schema, narrowed so that the type takes all that the schema admits.

Pydantic's own schema is written for documentation: it makes formats up, leaves out the bounds of
dates and the types of keys, and lets a defaulted tag be missing. Only this module imports
Pydantic as it loads.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonRef
from pydantic_core import PydanticOmit, SchemaValidator, ValidationError, core_schema

from gramdec.schema.types import bounded, members, strings
from gramdec.schema.types.strings import Schema, matching

# Marks a place whose type refuses more than a grammar can. Its value names the reason.
UNENFORCED = "x-unenforced"
# For an enum, those of its values that Pydantic can read back from an object's keys.
_AS_KEYS = "x-as-keys"
_SCALAR = {"type": ["string", "number", "boolean", "null"]}
# Pydantic's validators that look at more than the text's form, by their class or function.
_UNENFORCEABLE = {
    "PathType": "a path that must or must not exist",
    "import_string": "ImportString",
    "PaymentCardNumber": "the check digit of PaymentCardNumber",
}


class ExactSchema(GenerateJsonSchema):
    """Each method gets a core schema, as `pydantic_core.core_schema` documents them."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}  # noqa: RUF012
    _core_config: Mapping[str, Any] = {}
    _core_definitions: Mapping[str, Any] = {}

    def definitions_schema(self, schema: Any) -> Schema:
        found = {definition["ref"]: definition for definition in schema["definitions"]}
        self._core_definitions = {**self._core_definitions, **found}
        return super().definitions_schema(schema)

    def generate_inner(self, schema: Any) -> Schema:
        outer = self._core_config
        self._core_config = schema.get("config", outer)
        try:
            generated = super().generate_inner(schema)
        finally:
            self._core_config = outer
        # Annotations have had their say only now.
        _narrow(self._resolved(generated) if "ref" in schema else generated, schema)
        return generated

    def str_schema(self, schema: Any) -> Schema:
        generated, config = super().str_schema(schema), self._core_config
        for keyword, option in (("minLength", "str_min_length"), ("maxLength", "str_max_length")):
            if config.get(option) is not None:
                generated.setdefault(keyword, config[option])
        is_stripped = schema.get("strip_whitespace", config.get("str_strip_whitespace"))
        if is_stripped and generated.keys() & {"minLength", "pattern"}:
            _add(generated, strings.STRIPPED)
        flags = getattr(schema.get("pattern"), "flags", 0)
        if flags & re.VERBOSE:
            generated[UNENFORCED] = f"the verbose pattern {generated.pop('pattern')!r}"
        elif "pattern" in generated:
            _add(generated, strings.pattern(generated.pop("pattern"), flags))
        if schema.get("ascii_only"):
            _add(generated, matching(strings.ASCII))
        return generated

    def bytes_schema(self, schema: Any) -> Schema:
        least, most = schema.get("min_length") or 0, schema.get("max_length")
        match self._core_config.get("val_json_bytes"):
            case "base64":
                generated = matching(strings.base64("-_", is_text=False))
                least, most = least and 4 * ((least + 1) // 3 + 1), most and 4 * (most // 3)
            case "hex":
                generated, least, most = matching(strings.HEX_BYTES), 2 * least, most and 2 * most
            case _:  # A length counts bytes, and JSON Schema's counts characters.
                generated = {"type": "string"} if most is None else matching(strings.ASCII)
        return generated | {"minLength": least} | ({} if most is None else {"maxLength": most})

    def decimal_schema(self, schema: Any) -> Schema:
        return bounded.decimal(schema)

    def fraction_schema(self, schema: Any) -> Schema:
        number: Schema = {"type": "number"}
        for value, is_lower, is_inclusive in bounded.bounds_of(schema):
            name = "lg"[is_lower] + "te"[is_inclusive and float(value) == value]
            number[bounded.BOUNDS[name]] = float(value)
        text = strings.of_format("fraction", is_text=True)
        return number if len(number) > 1 else {"anyOf": [number, text]}

    def complex_schema(self, schema: Any) -> Schema:
        return matching(strings.COMPLEX)

    def date_schema(self, schema: Any) -> Schema:
        return bounded.date(_with_typed_bounds(schema))

    def time_schema(self, schema: Any) -> Schema:
        return bounded.moment(_with_typed_bounds(schema), has_date=False)

    def datetime_schema(self, schema: Any) -> Schema:
        return bounded.moment(_with_typed_bounds(schema), has_date=True)

    def timedelta_schema(self, schema: Any) -> Schema:
        return bounded.duration(_with_typed_bounds(schema))

    def uuid_schema(self, schema: Any) -> Schema:
        return strings.uuid(schema.get("version"))

    def url_schema(self, schema: Any) -> Schema:
        return strings.url(schema, has_many_hosts=False)

    def multi_host_url_schema(self, schema: Any) -> Schema:
        return strings.url(schema, has_many_hosts=True)

    def json_schema(self, schema: Any) -> Schema:
        return {"type": "string", UNENFORCED: "JSON inside a string"}

    def is_subclass_schema(self, schema: Any) -> Schema:
        return {UNENFORCED: "a class as a value"}

    def literal_schema(self, schema: Any) -> Schema:
        return _listed(super().literal_schema(schema), schema)

    def enum_schema(self, schema: Any) -> Schema:
        return _listed(super().enum_schema(schema), schema)

    def chain_schema(self, schema: Any) -> Schema:
        generated = super().chain_schema(schema)
        for step in schema["steps"][1:]:
            inner = step.get("schema", {})
            if generated.get("type") == "string" and inner.get("type") == "str":
                _add(generated, self.str_schema(inner))
        return generated

    def custom_error_schema(self, schema: Any) -> Schema:
        is_hashable = schema["custom_error_type"] == "is_hashable"
        return dict(_SCALAR) if is_hashable else super().custom_error_schema(schema)

    def union_schema(self, schema: Any) -> Schema:
        if schema.get("custom_error_type") == "byte_size":
            return {"anyOf": [matching(strings.BYTE_SIZE), {"type": "integer", "minimum": 0}]}
        return super().union_schema(schema)

    def tagged_union_schema(self, schema: Any) -> Schema:
        """The tag picks the branch, so it must be there, and the branches need not be disjoint."""
        generated = super().tagged_union_schema(schema)
        tag = generated.get("discriminator", {}).get("propertyName")
        branches = []
        for branch in generated["oneOf"]:
            # A function of the user's will look at the members that are constant.
            fields = self._resolved(branch).get("properties", {})
            tags = [tag] if tag else [name for name in fields if "const" in fields[name]]
            branches.append({"allOf": [branch], "required": tags})
        return {"anyOf": branches}

    def set_schema(self, schema: Any) -> Schema:
        generated = super().set_schema(schema)
        items = schema.get("items_schema", {})
        if not generated.get("items"):
            generated["items"] = _SCALAR
        elif not members.are_hashable(items, self._core_definitions):
            generated[UNENFORCED] = "a set of items that may have no hash"
        return generated | self._counted(schema, items)

    frozenset_schema = set_schema

    def dict_schema(self, schema: Any) -> Schema:
        keys, values = (
            self.generate_inner(schema.get(part, core_schema.any_schema()))
            for part in ("keys_schema", "values_schema")
        )
        generated: Schema = {"type": "object", "additionalProperties": values}
        if (names := self._as_key(keys)) not in ({}, {"type": "string"}):
            generated["propertyNames"] = names
        self.update_with_validations(generated, schema, self.ValidationsMapping.object)
        return generated | self._counted(schema, schema.get("keys_schema", {}), are_keys=True)

    ordered_dict_schema = counter_schema = frozendict_schema = dict_schema

    def model_field_schema(self, schema: Any) -> Schema:
        try:
            generated = self.generate_inner(schema["schema"])
        except PydanticOmit:
            if not self.field_is_required(schema, total=True):
                raise
            return {UNENFORCED: "a required field that is left out of the schema"}
        paths = schema.get("validation_alias", "")
        is_plain = isinstance(paths, str) or any(p[1:] == [] for p in paths if isinstance(p, list))
        if is_plain or self._core_config.get("validate_by_name"):
            return generated
        return generated | {UNENFORCED: "an AliasPath"}

    typed_dict_field_schema = dataclass_field_schema = model_field_schema

    def field_is_present(self, field: Any) -> bool:
        return field.get("init") is not False

    def _counted(self, schema: Any, member: Any, are_keys: bool = False) -> Schema:
        """Pydantic counts the members that are left once equal ones have merged."""
        if schema.get("min_length", 0) < 2 or (are_keys and member.get("type", "any") == "any"):
            return {}
        is_spelled_freely = are_keys and member["type"] == "float"
        if is_spelled_freely or not members.stay_distinct(
            member or {"type": "any"}, self._core_definitions, self._core_config
        ):
            return {UNENFORCED: "a min_length over members that may differ only in spelling"}
        return {}

    def _as_key(self, keys: Schema) -> Schema:
        """The strings that Pydantic reads as keys of this schema."""
        keys = self._resolved(keys)
        kind = keys.get("type")
        if _AS_KEYS in keys:
            if keys[_AS_KEYS]:
                return {"enum": keys[_AS_KEYS]}
        elif kind == "string" or not keys or kind == _SCALAR["type"]:
            return keys
        elif "anyOf" in keys and kind is None:
            branches = [self._as_key(branch) for branch in keys["anyOf"]]
            if usable := [branch for branch in branches if UNENFORCED not in branch]:
                return {"anyOf": usable}
        elif kind == "boolean":
            return {"enum": ["true", "false"]}
        elif kind in ("integer", "number") and not keys.keys() & {"multipleOf", "anyOf"}:
            bounds = bounded.bounds_of({ours: keys.get(n) for ours, n in bounded.BOUNDS.items()})
            if kind == "integer":
                return bounded.numerals(strings.INTEGER, bounds)
            return bounded.numerals(strings.SHORT_DECIMAL, bounds)
        return {UNENFORCED: "this type of key"}

    def _resolved(self, generated: Schema) -> Schema:
        """A definition that is still being made counts as unknown."""
        while "$ref" in generated:
            generated = self.get_schema_from_definitions(JsonRef(generated["$ref"])) or {}
        return generated


def _add(generated: Schema, part: Schema) -> None:
    generated["allOf"] = [*generated.get("allOf", ()), part]


def _narrow(generated: Schema, schema: Mapping[str, Any]) -> None:
    is_text = schema.get("schema", {}).get("type") == "str"
    if narrower := strings.of_format(generated.get("format", ""), is_text):
        del generated["format"]
        _add(generated, narrower)
    # Constraints on a union or after a validator keep Pydantic's names, or get a string's.
    for name, keyword in (bounded.BOUNDS | {"multiple_of": "multipleOf"}).items():
        if isinstance(generated.get(name), int | float):
            _add(generated, {"type": ["number", "null"], keyword: generated.pop(name)})
        elif generated.pop(name, None) is not None:
            generated[UNENFORCED] = f"'{name}' after a validator or on a union"
    for end in ("min", "max") if generated.get("type") != "string" else ():
        if (size := generated.get(f"{end}Length", generated.get(f"{end}Items"))) is not None:
            generated |= {f"{end}Items": size, f"{end}Properties": size}
    function = schema.get("function")
    validator = function.get("function") if isinstance(function, dict) else None
    name = getattr(validator, "__qualname__", "").partition(".")[0]
    if name in _UNENFORCEABLE and getattr(validator, "__module__", "").startswith("pydantic."):
        generated[UNENFORCED] = _UNENFORCEABLE[name]


def _with_typed_bounds(schema: Any) -> Schema:
    """A bound may be given as anything that the type reads, such as a date as a string."""
    plain: Any = {"type": schema["type"]}
    read = SchemaValidator(plain).validate_python
    return {key: read(value) if key in bounded.BOUNDS else value for key, value in schema.items()}


def _listed(generated: Schema, schema: Any) -> Schema:
    """Pydantic reads back only some of the values that it lists: no tuple, for one."""
    values = generated.get("enum", [generated.get("const")])
    as_value = SchemaValidator(schema)
    as_key = SchemaValidator(core_schema.dict_schema(schema))
    if unread := [value for value in values if not _takes(as_value, value)]:
        generated[UNENFORCED] = f"{unread[0]!r}, which Pydantic does not read from JSON,"
    keys = [value if isinstance(value, str) else json.dumps(value) for value in values]
    return generated | {_AS_KEYS: [key for key in keys if _takes(as_key, {key: None})]}


def _takes(validator: SchemaValidator, value: Any) -> bool:
    try:
        validator.validate_json(json.dumps(value))
    except ValidationError:
        return False
    return True
