"""Token tables for rules that call others, by recursive descent: no frame or position is made.

Like a lexical state's table, what is found here holds on any stack.
"""

from typing import Any

from gramdec.fuel import burn
from gramdec.masks.tables import Piece, Pieces, Tables
from gramdec.masks.trie import Trie
from gramdec.pda.rule import Rule, State

# How many calls within one token are followed.
_DEEPEST = 32


def descend(
    tables: Tables, trie: Trie, state: State, found: set[Any], depth: int = 0
) -> list[Trie] | None:
    """Add the tokens that end before the state's rule returns, and give the rests of the others.

    The trie itself is among those if the rule can return at once. None, with only legal tokens
    added, if the way leads to a guard or to a rule that is not top-down.
    """
    returns = []
    todo, seen = [(trie, state)], set()
    for trie, state in todo:
        rule = state.rule
        if not rule.top_down:
            return None
        if rule.lexical:
            inside, rests = tables.known.get((trie, state)) or tables.table(trie, state)
            found |= inside
            if rests:
                returns.append(rests)
            if state.is_final:
                if (state.moves or state.expand()).guard:
                    return None
                returns.append(trie)
            continue
        literals = rule.literals(state.key)
        if literals and _add_prefixes(tables, trie, literals.texts, found):
            calls = literals.calls
        else:
            edges, calls, final, _ = state.moves or state.expand()
            if final:
                returns.append(trie)
            if edges:
                children = trie.children or tables.children(trie)
                for byte in edges.keys() & children.keys():
                    child = children[byte]
                    found.update(child.tokens)
                    if len(child.offsets):
                        todo.append((child, edges[byte]))
        for callee, resume in calls:
            if callee.lexical and callee.top_down and not callee.nullable:
                start = callee.start
                inside, rests = tables.known.get((trie, start)) or tables.table(trie, start)
                onward = [rests] if rests else []
            elif table := _table(tables, trie, callee, depth):
                inside, onward = table
            else:
                return None
            found |= inside
            for rests in onward:
                if (item := (rests, resume)) not in seen:
                    seen.add(item)
                    todo.append(item)
    burn(3 * len(todo))
    return returns


def _table(
    tables: Tables, trie: Trie, rule: Rule[Any], depth: int
) -> tuple[Pieces, list[Trie]] | None:
    table: tuple[Pieces, list[Trie]] | None = rule.cache.derived.get((trie, rule))
    if table is None and depth < _DEEPEST:
        found: set[Piece] = set()
        if (returns := descend(tables, trie, rule.start, found, depth + 1)) is not None:
            table = frozenset(found), list(dict.fromkeys(returns))
            rule.cache.keep((trie, rule), table, 450 + 40 * len(found))
    return table


def _add_prefixes(tables: Tables, trie: Trie, texts: list[bytes], found: set[Any]) -> bool:
    """Add the tokens that one of the texts begins with. False if some token runs past a text."""
    burn(len(texts))
    for text in texts:
        node = trie
        for byte in text:
            child = (node.children or tables.children(node)).get(byte)
            if child is None:
                break
            found.update(child.tokens)
            node = child
        else:
            if len(node.offsets):
                return False
    return True
