"""A schema document: its subschemas, their drafts, and what their references point to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.schema.read.pointer import extended, steps

# Without `$schema`, the latest draft applies and the older drafts' spellings are honoured too.
LATEST = 2020
_DRAFTS = {f"draft-0{number}": number for number in (3, 4, 6, 7)} | {
    "2019-09": 2019,
    "2020-12": 2020,
}
_DATA_KEYWORDS = ("const", "default", "enum", "examples")
_NAME_MAPS = (
    *("$defs", "definitions", "dependencies", "dependentSchemas"),
    *("patternProperties", "properties"),
)
_IDENTIFYING = frozenset(["$schema", "$id", "id"])
_BASE = "https://schema.invalid/"

_serials = count()


class Subschema:
    """One place in a document. They compare by identity: there is one for each dynamic scope."""

    __slots__ = ("base", "document", "draft", "parent", "pointer", "scope", "serial", "value")

    def __init__(
        self, document: Document, value: Any, pointer: str, parent: Subschema | None
    ) -> None:
        self.document, self.value, self.pointer, self.parent = document, value, pointer, parent
        self.base: str = parent.base if parent else _BASE
        self.draft: int = parent.draft if parent else LATEST
        # The dynamic scope: the bases of the resources that lead here, outermost first.
        self.scope: tuple[str, ...] = parent.scope if parent else ()
        self.serial = next(_serials)
        if isinstance(value, dict) and not _IDENTIFYING.isdisjoint(value):
            if isinstance(dialect := value.get("$schema"), str):
                self.draft = self._draft_named(dialect)
            if identifier := self.identifier:
                self.base = _join(self.base, identifier)[0]
        if self.base not in self.scope:
            self.scope += (self.base,)

    def at(self, *path: str | int) -> Subschema:
        """Any JSON value below this one, schema or not."""
        place, children = self, self.document.children
        for key in path:
            child = children.get((place, key))
            if child is None:
                child = Subschema(
                    self.document, place.value[key], extended(place.pointer, key), place
                )
                children[place, key] = child
            place = child
        return place

    def made_up(self, keyword: str, value: Any) -> Subschema:
        """A schema that restates one of this one's keywords in simpler ones."""
        place = Subschema(self.document, value, f"{self.pointer}/{keyword}", self)
        place.draft = LATEST
        return place

    def any_of(self, keyword: str, branches: Sequence[Subschema]) -> Subschema:
        """A made-up schema whose branches stand elsewhere."""
        place = self.made_up(keyword, {"anyOf": [branch.value for branch in branches]})
        for index, branch in enumerate(branches):
            self.document.children[place.at("anyOf"), index] = branch
        return place

    @property
    def identifier(self) -> str | None:
        if "$ref" in self.value and self.draft <= 7:
            return None
        identifier = self.value.get("id" if self.draft <= 4 else "$id")
        return identifier if isinstance(identifier, str) else None

    @property
    def is_nullable(self) -> bool:
        """By OpenAPI's keyword, which is no part of any draft that `$schema` could name."""
        return self.value.get("nullable") is True and not any(
            isinstance(one.value, dict) and "json-schema.org" in str(one.value.get("$schema"))
            for one in self.ancestors()
        )

    @property
    def has_dropped_keyword(self) -> bool:
        return any(p.rpartition("/")[0] == self.pointer for p in self.document.dropped)

    def error(
        self, keyword: str | None, message: str, kind: type[GrammarError] = GrammarError
    ) -> GrammarError:
        pointer = self.pointer if keyword is None else f"{self.pointer}/{keyword}"
        return kind(message if keyword is None else f"'{keyword}' {message}", pointer=pointer)

    def warn(self, keyword: str | None, message: str) -> None:
        self.document.warnings[str(self.error(keyword, message))] = None

    def ancestors(self) -> Iterator[Subschema]:
        """This place and those around it, innermost first."""
        place: Subschema | None = self
        while place:
            yield place
            place = place.parent

    def _draft_named(self, dialect: str) -> int:
        if re.search(r"json-schema\.org/draft-0[0-2]", dialect):
            message = "names a draft before 3, which is not supported"
            if f"{self.pointer}/$schema" not in self.document.dropped:
                raise self.error("$schema", message, UnsupportedError)
        return next((draft for name, draft in _DRAFTS.items() if name in dialect), self.draft)


class Document:
    """One schema with its ids and anchors, which resolves references."""

    def __init__(self, value: Any, dropped: frozenset[str] = frozenset()) -> None:
        """`dropped` holds the pointers of keywords to leave out."""
        self.dropped = dropped
        self.warnings: dict[str, None] = {}
        self.children: dict[tuple[Subschema, str | int], Subschema] = {}
        self.names_quotes = False  # Whether an `x-quote` has been read.
        self.root = Subschema(self, value, "", None)
        self._in_scopes: dict[tuple[str, tuple[str, ...]], Subschema] = {}

    def resolve(self, origin: Subschema, keyword: str) -> Subschema:
        reference = origin.value[keyword]
        if not isinstance(reference, str):
            raise origin.error(keyword, "must be a string")
        uri, fragment = _join(origin.base, reference)
        is_pointer = fragment[:1] in ("", "/")
        if is_pointer and uri == self.root.base and keyword == "$ref":
            target: Subschema | None = self.root
        else:
            names = self._anchors
            if (uri, "") not in names:
                message = f"points outside the schema, and nothing is fetched: {reference}"
                raise origin.error(keyword, message, UnsupportedError)
            target = names.get((uri, "" if is_pointer else fragment))
        if target and is_pointer:
            target = _follow(target, fragment)
            if fragment.startswith(("/$defs/", "/definitions/")) and uri == origin.base:
                target = self._definition(origin, keyword, fragment, target)
        if target is None:
            raise origin.error(keyword, f"points to nothing: {reference}")
        if keyword != "$ref" and fragment in _dynamic_anchors_of(target):
            holders = self._dynamic_anchors[fragment]
            target = next((holders[base] for base in origin.scope if base in holders), target)
        return self._reached_from(origin, keyword, target)

    def _reached_from(self, origin: Subschema, keyword: str, target: Subschema) -> Subschema:
        """The target or, if its dynamic references mean something else this way, a copy of it."""
        if origin.scope == target.scope:
            return target
        scope = self._binding((*origin.scope, target.base))
        if scope == self._binding(target.scope):
            return target
        if (target.pointer, scope) not in self._in_scopes:
            if len(self._in_scopes) == limits.SCHEMA_ALTERNATIVES:
                message = "is reached in too many dynamic scopes (limit SCHEMA_ALTERNATIVES)"
                raise origin.error(keyword, message, LimitError)
            copy = Subschema(self, target.value, target.pointer, target.parent)
            copy.scope = tuple(dict.fromkeys((*scope, target.base)))
            self._in_scopes[target.pointer, scope] = copy
        return self._in_scopes[target.pointer, scope]

    def _binding(self, scope: tuple[str, ...]) -> tuple[str, ...]:
        """The part of a scope that decides between dynamic anchors of one name."""
        outermost = {
            next((base for base in scope if base in holders), None)
            for holders in self._dynamic_anchors.values()
            if len(holders) > 1
        }
        return tuple(base for base in dict.fromkeys(scope) if base in outermost)

    def _definition(
        self, origin: Subschema, keyword: str, pointer: str, proper: Subschema | None
    ) -> Subschema | None:
        """A schema pasted into another still points to its definitions from its own root."""
        holder = steps(pointer)[0]
        around = (p for p in origin.ancestors() if isinstance(p.value, dict) and holder in p.value)
        found = _follow_each(around, pointer)
        if proper:
            nearest = found[0] if found else proper
            if (
                nearest is not proper
                and nearest.base == proper.base
                and nearest.value != proper.value
            ):
                origin.warn(keyword, f"means #{proper.pointer}, not the nearer #{nearest.pointer}")
            return proper
        found = found or _follow_each(self._definers, pointer)
        if len(found) > 1:
            both = " or ".join(f"#{place.pointer}" for place in found[:2])
            raise origin.error(keyword, f"points to nothing, and could mean {both}")
        for place in found:
            origin.warn(keyword, f"points to nothing from the root; taken as #{place.pointer}")
        return found[0] if found else None

    @cached_property
    def _definers(self) -> list[Subschema]:
        return [one for one in self._subschemas() if one.value.keys() & {"$defs", "definitions"}]

    @cached_property
    def _anchors(self) -> dict[tuple[str, str], Subschema]:
        """By base and name. A resource's root has the empty name."""
        anchors = {(self.root.base, ""): self.root}
        for place in self._subschemas():
            names = [place.value.get("$anchor"), place.value.get("$dynamicAnchor")]
            if identifier := place.identifier:
                names.append(_join(place.base, identifier)[1])
            for name in names:
                if isinstance(name, str):
                    anchors.setdefault((place.base, name), place)
        return anchors

    @cached_property
    def _dynamic_anchors(self) -> dict[str, dict[str, Subschema]]:
        """By name, then base."""
        anchors: dict[str, dict[str, Subschema]] = defaultdict(dict)
        for (base, name), place in self._anchors.items():
            if name in _dynamic_anchors_of(place):
                anchors[name][base] = place
        return anchors

    def _subschemas(self) -> Iterator[Subschema]:
        todo = [self.root]
        for place in todo:
            if isinstance(place.value, list):
                todo += [place.at(index) for index in range(len(place.value))]
            elif isinstance(place.value, dict):
                yield place
                for keyword, value in place.value.items():
                    if keyword in _NAME_MAPS and isinstance(value, dict):
                        todo += [place.at(keyword, name) for name in value]
                    elif keyword not in _DATA_KEYWORDS and isinstance(value, dict | list):
                        todo.append(place.at(keyword))


def _dynamic_anchors_of(place: Subschema) -> list[Any]:
    """`$recursiveAnchor` is a dynamic anchor with the empty name."""
    value = place.value if isinstance(place.value, dict) else {}
    return [value.get("$dynamicAnchor"), "" if value.get("$recursiveAnchor") is True else None]


def _join(base: str, reference: str) -> tuple[str, str]:
    if reference.startswith("#"):  # `urljoin` cannot do this for a URN.
        return base, unquote(reference[1:])
    try:
        uri, fragment = urldefrag(urljoin(base, reference))
    except ValueError:
        return reference, ""
    return uri, unquote(fragment)


def _is_index(name: str, size: int) -> bool:
    return bool(re.fullmatch("0|[1-9][0-9]{0,9}", name)) and int(name) < size


def _follow_each(places: Iterable[Subschema], pointer: str) -> list[Subschema]:
    return [target for place in places if (target := _follow(place, pointer))]


def _follow(place: Subschema, pointer: str) -> Subschema | None:
    for name in steps(pointer):
        if isinstance(place.value, dict) and name in place.value:
            place = place.at(name)
        elif isinstance(place.value, list) and _is_index(name, len(place.value)):
            place = place.at(int(name))
        else:
            return None
    return place
