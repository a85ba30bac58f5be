"""Answers as plain JSON, for `run --json` and for batches. Fields may be added, never changed."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from gramdec.engine.results import Result, result_fields
from gramdec.values.fields import Field

if TYPE_CHECKING:
    from gramdec.engine.scoring.labels import Choice

Record = dict[str, Any]

# An answer is unsure if the model gave one of its fields less than this.
UNSURE = 0.5


def answer_record(result: Result[Any]) -> Record:
    """It has `fields` where they tell more than the text does."""
    record = result_fields(result)
    fields = result.fields
    if any(f.confidence is not None or f.source or f.closed for f in fields.values()):
        record["fields"] = {pointer: _field_record(field) for pointer, field in fields.items()}
    return record


def choice_record(choice: Choice, tokens: list[int]) -> Record:
    field = Field(choice.label, choice.probabilities[choice.label])
    return result_fields(Result(choice.label, tokens, "complete", 0, choice.stats)) | {
        "fields": {"": _field_record(field)},
        "probabilities": {label: _rounded(p) for label, p in choice.probabilities.items()},
    }


def is_unsure(record: Record) -> bool:
    confidences = (field["confidence"] for field in record.get("fields", {}).values())
    return any(confidence is not None and confidence < UNSURE for confidence in confidences)


def _field_record(field: Field) -> Record:
    confidence = None if field.confidence is None else _rounded(field.confidence)
    return asdict(field) | {"confidence": confidence}


def _rounded(probability: float) -> float:
    """Further digits are the device's rounding."""
    return round(probability, 4)
