"""What is wrong or doubtful in a grammar, found without a model."""

from gramdec.doctor.colours import Span, colours
from gramdec.doctor.diagnosis import Diagnosis, diagnose
from gramdec.doctor.examples import Example, examples_text, parse_examples, read_examples
from gramdec.doctor.finding import Finding

__all__ = [
    "Diagnosis",
    "Example",
    "Finding",
    "Span",
    "colours",
    "diagnose",
    "examples_text",
    "parse_examples",
    "read_examples",
]
