"""Facts about a set of rule trees: what each reaches, how short it can be, which recur."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping

from gramdec.pda.trees import nfa
from gramdec.syntax.tree import Choice, Concat, Expr, Ref, Repeat, references

Graph = Mapping[str, Iterable[str]]


def call_graph(bodies: Mapping[str, Expr]) -> dict[str, list[str]]:
    return {
        name: list(dict.fromkeys(ref.name for ref in references(body)))
        for name, body in bodies.items()
    }


def reachable(graph: Graph, start: str) -> list[str]:
    order, seen = [start], {start}
    for name in order:
        order += (fresh := [callee for callee in graph[name] if callee not in seen])
        seen.update(fresh)
    return order


def components(graph: Graph) -> Iterator[list[str]]:
    """Strongly connected components, callees first (path-based, without recursion)."""
    index: dict[str, int] = {}
    done: set[str] = set()
    path: list[str] = []
    roots: list[int] = []
    visits: list[tuple[str | None, Iterator[str]]] = [(None, iter(graph))]
    while visits:
        name, callees = visits[-1]
        callee = next(callees, None)
        if callee is None:
            visits.pop()
            if name is not None and roots[-1] == index[name]:
                component = path[roots.pop() :]
                del path[index[name] :]
                done.update(component)
                yield component
        elif callee not in index:
            index[callee] = len(path)
            roots.append(len(path))
            path.append(callee)
            visits.append((callee, iter(graph[callee])))
        elif callee not in done:
            while roots[-1] > index[callee]:
                roots.pop()


def min_lengths(bodies: Mapping[str, Expr]) -> dict[str, int]:
    """The length in bytes of each rule's shortest text. Rules that never end are left out."""
    graph = call_graph(bodies)
    callers = defaultdict(list)
    for name, callees in graph.items():
        for callee in callees:
            callers[callee].append(name)
    lengths: dict[str, int] = {}

    def length(expr: Expr) -> int | None:
        match expr:
            case Ref(name):
                return lengths.get(name)
            case Concat(parts):
                known = [n for n in map(length, parts) if n is not None]
                return sum(known) if len(known) == len(parts) else None
            case Choice(parts):
                return min((n for n in map(length, parts) if n is not None), default=None)
            case Repeat(body, low):
                once = length(body) if low else 0
                return once and low * once
        return nfa.min_length(expr)

    todo = deque(name for component in components(graph) for name in reversed(component))
    queued = set(todo)
    while todo:
        name = todo.popleft()
        queued.remove(name)
        found = length(bodies[name])
        if found is not None and found < lengths.get(name, found + 1):
            lengths[name] = found
            todo += [caller for caller in callers[name] if caller not in queued]
            queued.update(callers[name])
    return lengths


def tail_references(expr: Expr) -> list[str]:
    """The rules that `expr` can end by calling."""
    match expr:
        case Ref(name):
            return [name]
        case Concat(parts):
            return tail_references(parts[-1])
        case Choice(parts):
            return [name for names in map(tail_references, parts) for name in names]
        case Repeat(body, high=1):
            return tail_references(body)
    return []
