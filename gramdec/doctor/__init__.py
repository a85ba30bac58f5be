"""What is wrong or doubtful in a grammar, found without a model."""

from gramdec.doctor.colours import Span, colours
from gramdec.doctor.diagnosis import Diagnosis, diagnose, diagnose_compiled, diagnose_failure
from gramdec.doctor.examples import Example, examples_text, parse_examples, read_examples
from gramdec.doctor.finding import Finding

__all__ = [
    "Diagnosis",
    "Example",
    "Finding",
    "Span",
    "colours",
    "diagnose",
    "diagnose_compiled",
    "diagnose_failure",
    "examples_text",
    "parse_examples",
    "read_examples",
]
