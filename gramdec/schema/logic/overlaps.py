"""Which branches of a `oneOf` may share a value, found without comparing every two of them.

Sets of alternatives are the bits of an integer.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from gramdec.regular.languages import Words
from gramdec.schema.shapes import NumberSpec, ObjectSpec, Shape, Spec, StringSpec, Term

# Gives a term's shape, or None where that is not known yet.
Probe = Callable[[Term], Shape | None]


def possible_overlaps(shapes: list[Shape], probe: Probe) -> Iterator[list[int]]:
    """For each shape, the others that are not told from it by type, by a tag or by a key."""
    specs = [
        (owner, kind, spec)
        for owner, shape in enumerate(shapes)
        for kind, alternatives in shape.items()
        for spec in alternatives
    ]
    kinds: dict[str, int] = defaultdict(int)
    scalars = _Listings()
    for index, (_, kind, spec) in enumerate(specs):
        kinds[kind] |= 1 << index
        scalars.add(index, _listed({kind: [spec]}))
    objects = _Objects(
        {i: s for i, (_, _, s) in enumerate(specs) if isinstance(s, ObjectSpec)}, probe
    )
    overlapping = [0] * len(shapes)
    for index, (owner, kind, spec) in enumerate(specs):
        like = objects.like(index, spec) if isinstance(spec, ObjectSpec) else scalars.like(index)
        overlapping[owner] |= kinds[kind] & like
    for owner, bits in enumerate(overlapping):
        others = set()
        while bits:
            others.add(specs[(bits & -bits).bit_length() - 1][0])
            bits &= bits - 1
        yield sorted(others - {owner})


class _Listings:
    """What each alternative lists at one place, if it lists all that may be there."""

    def __init__(self) -> None:
        self._values: dict[int, list[Hashable]] = {}
        self._holders: dict[Hashable, int] = defaultdict(int)
        self._listing = 0

    def add(self, index: int, values: list[Hashable] | None) -> None:
        if values is not None:
            self._values[index] = values
            self._listing |= 1 << index
            for value in values:
                self._holders[value] |= 1 << index

    def like(self, index: int) -> int:
        """Those that may share a value there with this one."""
        if index not in self._values:
            return -1
        bits = ~self._listing
        for value in self._values[index]:
            bits |= self._holders[value]
        return bits


class _Objects:
    def __init__(self, specs: dict[int, ObjectSpec], probe: Probe) -> None:
        self._tags = {key: _Listings() for spec in specs.values() for key in spec.required}
        self._naming: dict[str, int] = defaultdict(int)
        self._closed = sum(1 << index for index, spec in specs.items() if spec.is_closed)
        for index, spec in specs.items():
            for key in filter(self._tags.__contains__, spec.properties):
                self._naming[key] |= 1 << index
        for index, spec in specs.items():
            for key in filter(self._tags.__contains__, spec.properties):
                if self._naming[key] != 1 << index:
                    shape = probe(spec.properties[key])
                    self._tags[key].add(index, None if shape is None else _listed(shape))

    def like(self, index: int, spec: ObjectSpec) -> int:
        bits = -1
        for key in spec.required:
            bits &= (self._naming[key] | ~self._closed) & self._tags[key].like(index)
        return bits


def _listed(shape: Shape) -> list[Hashable] | None:
    values: list[Hashable] = []
    for kind, specs in shape.items():
        for spec in specs:
            if (members := _members(kind, spec)) is None:
                return None
            values += members
    return values


def _members(kind: str, spec: Spec) -> Iterable[Hashable] | None:
    if isinstance(spec, StringSpec) and isinstance(spec.language, Words):
        return spec.language.parts
    if isinstance(spec, NumberSpec):
        return spec.listed
    return [(kind,)] if kind in ("null", "true", "false") else None
