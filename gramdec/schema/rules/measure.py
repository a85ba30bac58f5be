"""Which values can be satisfied, and how briefly."""

from collections import defaultdict
from collections.abc import Iterable

from gramdec.schema.rules.context import NEVER, Measured, Value


def measure(values: Iterable[Value]) -> None:
    """Lengths fall from NEVER to their fixed point, inner containers first."""
    holders: dict[Measured, list[Value]] = defaultdict(list)
    users: dict[Value, list[Measured]] = defaultdict(list)
    for value in values:
        for container in value.containers:
            holders[container].append(value)
    for container in holders:
        for value in container.inner_values():
            users[value].append(container)
    todo = dict.fromkeys(holders)
    while todo:
        has_changed = False
        while todo:
            container, _ = todo.popitem()
            before, length = container.length, container.measure()
            container.length = NEVER if length > NEVER // 2 else length
            has_changed |= container.length < before
            for value in holders[container]:
                if container.length < value.length:
                    value.length = container.length
                    todo.update(dict.fromkeys(users[value]))
        todo = dict.fromkeys(one for one in holders if has_changed and one.looks_deeper)
