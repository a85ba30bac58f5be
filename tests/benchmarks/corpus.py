"""The benchmark's schemas: seeded combinations of the kinds of field that real schemas have."""

import json
import random
import re
import string
from pathlib import Path

NOUNS = re.findall(
    r"\w+",
    """account address amount author branch budget category channel city code colour comment
    country currency customer deadline device discount event format group invoice label
    language level licence message method note order owner payment period priority product
    project reason region report role route score sensor service size source status summary
    target task title version""",
)
WORDS = re.findall(
    r"\w+", "the a new late small shared first blue sent needs review before after café naïve"
)


def _words(chance, most):
    return " ".join(chance.choices(WORDS + NOUNS, k=chance.randint(1, most)))


def _scalar(chance):
    """A schema, and a function that makes one of its values."""
    options, size = chance.sample(NOUNS, chance.randint(2, 8)), chance.randint(3, 12)
    top = chance.choice([5, 10, 100, 255, 1000, 65535])

    def code():
        return "".join(chance.choices(string.ascii_uppercase + string.digits, k=size))

    kinds = [
        (6, {"type": "string"}, lambda: _words(chance, 6)),
        (1, {"type": "string", "minLength": 1, "maxLength": 20 * size}, lambda: _words(chance, 5)),
        (1, {"type": "string", "pattern": f"^[A-Z0-9]{{{size}}}$"}, code),
        (1, {"type": "string", "format": "date"}, lambda: f"20{chance.randint(10, 30)}-04-17"),
        (1, {"type": "string", "format": "email"}, lambda: f"{chance.choice(NOUNS)}@example.org"),
        (1, {"type": ["string", "null"]}, lambda: chance.choice([None, _words(chance, 3)])),
        (2, {"enum": options}, lambda: chance.choice(options)),
        (2, {"type": "integer"}, lambda: chance.randint(0, 9999)),
        (1, {"type": "integer", "minimum": 0, "maximum": top}, lambda: chance.randint(0, top)),
        (2, {"type": "number"}, lambda: round(chance.uniform(-90, 900), 2)),
        (2, {"type": "boolean"}, lambda: chance.random() < 0.5),
    ]
    return chance.choices(kinds, [weight for weight, *_ in kinds])[0][1:]


def _field(chance, depth):
    roll = chance.random() if depth else 1
    if roll < 0.12:
        return _object(chance, depth - 1)
    if roll < 0.25:
        items, make = _field(chance, depth - 1) if roll < 0.2 else _object(chance, depth - 1)
        return {"type": "array", "items": items}, lambda: [
            make() for _ in range(chance.randint(0, 3))
        ]
    return _scalar(chance)


def _object(chance, depth):
    names = [
        "_".join(chance.sample(NOUNS, chance.randint(1, 2))) for _ in range(chance.randint(2, 10))
    ]
    fields = {name: _field(chance, depth) for name in names}
    required = [name for name in fields if chance.random() < 0.6]
    schema = {
        "type": "object",
        "properties": {name: field[0] for name, field in fields.items()},
        "required": required,
        "additionalProperties": chance.random() < 0.5,
    }

    def make():
        return {n: f[1]() for n, f in fields.items() if n in required or chance.random() < 0.8}

    return schema, make


def own_schemas(count, seed=0):
    """Pairs of a schema and two of its documents."""
    chance = random.Random(seed)
    for _ in range(count):
        schema, make = _object(chance, 2)
        yield schema, [make(), make()]


def maskbench_cases(folder):
    return (json.loads(path.read_bytes()) for path in sorted(Path(folder).rglob("*.json")))


def maskbench_schemas(folder):
    for case in maskbench_cases(folder):
        yield case["schema"], [test["data"] for test in case.get("tests", ()) if test["valid"]][:2]
