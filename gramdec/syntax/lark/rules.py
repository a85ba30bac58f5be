"""A Lark grammar as rule trees over terminals: the part that its start rule reaches."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from lark import Token

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.fuel import burn
from gramdec.syntax import tree
from gramdec.syntax.lark import names
from gramdec.syntax.lark.embedded import read_embedded
from gramdec.syntax.lark.files import Definition, File, Span
from gramdec.syntax.lark.loader import CompilePart, Loader
from gramdec.syntax.lark.patterns import Pattern
from gramdec.syntax.lark.productions import (
    Production,
    Symbol,
    anonymous,
    lark_name,
    literal_types,
    map_symbols,
    maybe,
)
from gramdec.syntax.lark.terminals import Patterns, Terminal, bounds
from gramdec.syntax.reading.notation import Node, fold, start_of, tokens_in, too_deep
from gramdec.syntax.reading.problems import Problems
from gramdec.syntax.reading.token_reference import read_token_reference
from gramdec.syntax.source import Source
from gramdec.syntax.tree import Expr, Ref
from gramdec.text import suggestion

# What references to the indentation terminals are called, whatever the grammar calls them.
NEWLINE, INDENT, DEDENT = "%newline", "%indent", "%dedent"
_DECLARED = {"_INDENT": INDENT, "_DEDENT": DEDENT, "INDENT": INDENT, "DEDENT": DEDENT}
_NEWLINE_NAMES = ("_NEWLINE", "_NL", "NEWLINE", "NL")

Option = tuple[str | None, Expr]


def read_lark(
    source: Source,
    start: str | None,
    given: Mapping[str, Any],
    compile_part: CompilePart,
    *,
    read_files: bool,
) -> "LarkGrammar":
    """Each automaton that is `given` defines or replaces the rule or terminal of that name."""
    problems = Problems()
    file = Loader(problems, compile_part, read_files).read(source)
    start = _start(file, start, problems)
    # As the text has it: a rule is not at fault if only a replaced one uses it.
    used = names.reachable(file, [start])
    for key, definition in file.definitions.items():
        is_spare = definition.file is file and not definition.is_terminal and key not in used
        if is_spare and problems.wants_warnings:
            message = f"rule '{definition.token}' is never used"
            problems.warn(source.warning(message, start_of(definition.token)))
    names.put_in(given, file, problems)
    names.check_names(file, problems)
    return LarkGrammar(file, start, compile_part, problems)


def _start(file: File, start: str | None, problems: Problems) -> str:
    rules = [key for key, d in file.definitions.items() if not (d.is_terminal or d.parameters)]
    own = [key for key in rules if file.definitions[key].file is file]
    if start is None and (own or "start" in rules):
        return "start" if "start" in rules else own[0]
    if start is not None and start in rules:
        return start
    problems.raise_any()
    if start is None:
        raise file.source.error('there is no rule; one reads start: "a" b', 0)
    message = f"no rule '{start}' to start from{suggestion(start, rules)}"
    raise GrammarError(message, file=file.source.file)


class LarkGrammar:
    """A reference names one of `rules` or `terminals`, or is INDENT or DEDENT."""

    def __init__(
        self, file: File, start: str, compile_part: CompilePart, problems: Problems
    ) -> None:
        self.file = file
        self.source = file.source
        self.terminals: dict[str, Terminal] = {}
        self.ignored: list[Terminal] = []
        # The definition behind each rule and each named terminal that is in use.
        self.origins: dict[str, Definition] = {}
        self._compile_part = compile_part
        self._problems = problems
        self._patterns = Patterns(problems)
        self._instances: dict[tuple[Hashable, ...], str] = {}
        self._todo: list[tuple[str, dict[str, Expr]]] = []
        self._keys: dict[Pattern, str] = {}
        self._embedded: dict[int, Expr] = {}
        self._options: dict[str, list[Option]] = {}

        self.start = self._instance(start, [])
        for name, arguments in self._todo:
            self._options[name] = self._read_rule(self.origins[name], arguments)
        for body in file.ignored:
            with problems.noting():
                self.ignored.append(self._ignored(body))
        # The key among `terminals` of each terminal that has a name.
        self._targets = self._key_named_terminals()
        for terminal in [*self.terminals.values(), *self.ignored]:
            with problems.noting():
                terminal.regex()
        problems.raise_any()
        self.rules = self._plain_rules()
        self.warnings = tuple(problems.warnings)

    @cached_property
    def productions(self) -> dict[str, Production]:
        """The rules with what shapes their trees. A `Symbol` names one of `terminals`."""
        types = literal_types(self.file, self._patterns)

        def finish(symbol: Symbol) -> Symbol:
            if symbol.type:
                return replace(symbol, name=self._targets.get(symbol.name, symbol.name))
            return replace(symbol, type=types.get(self.terminals[symbol.name].pattern, "__ANON"))

        return {
            name: Production(
                lark_name(name),
                tuple((alias, map_symbols(body, finish)) for alias, body in options),
                "?" in self.origins[name].modifiers,
                self.origins[name].priority,
            )
            for name, options in self._options.items()
        }

    @property
    def ignores_at_edges(self) -> tuple[bool, bool]:
        """Whether ignored text may stand before the first terminal, and after the last."""
        if not self.file.is_llguidance or NEWLINE in self.terminals:
            return True, True
        return bool(self.file.options.get("allow_initial_skip")), False

    @property
    def spans(self) -> dict[str, Span]:
        """Where each name on the parse stack is defined."""
        spans = {t.name: t.definition.span for t in self.ignored if t.name}
        origins = self.origins.items()
        return spans | {names.short_name(n): d.span for n, d in origins if not n.startswith("%")}

    def shown_as(self, name: str) -> str | None:
        """The user's name for a rule or terminal, without module or template arguments."""
        return names.short_name(name) if name in self.origins else None

    def error(
        self, message: str, name: str, kind: type[GrammarError] = GrammarError
    ) -> GrammarError:
        return self.origins[name].file.error(message, self.origins[name].token, kind)

    def warnings_about(self, rules: Iterable[str], doubt: str) -> tuple[str, ...]:
        """For the file's own rules only: an imported file may well have more than is needed."""
        definitions = dict.fromkeys(self.origins[name] for name in rules)
        own = (d.token for d in definitions if d.file is self.file)
        return tuple(self.source.warning(f"rule '{name}' {doubt}", start_of(name)) for name in own)

    def _read_rule(self, rule: Definition, arguments: dict[str, Expr]) -> list[Option]:
        if rule.automaton is not None:
            return [(None, tree.Embed(rule.automaton))]
        options: list[Option] = []
        if rule.is_lazy:
            with self._problems.noting():
                options.append((None, Symbol(self._terminal(rule))))
            return options
        for body, file in rule.bodies:
            for option in body.children:
                is_aliased = option.data == "alias"
                alias = lark_name(file.resolve(option.children[1])) if is_aliased else None
                options.append((alias, self._read_option(option, file, rule, arguments)))
        return options

    def _read_option(
        self, option: Node, file: File, rule: Definition, arguments: dict[str, Expr]
    ) -> Expr:
        keeps_all = "!" in rule.modifiers
        nodes = list(option.iter_subtrees())
        burn(10 * len(nodes))
        # These may name templates, so they are resolved where the template uses them.
        passed = {id(c) for node in nodes if node.data == "template_usage" for c in node.children}
        # What `&` and `~` join is one terminal, and so are not read apart.
        regular = [node for node in nodes if node.data in ("conjunction", "complement")]
        inside = {id(part) for node in regular for c in node.children for part in c.iter_subtrees()}

        def lower(node: Node, parts: list[Any]) -> Expr:
            if id(node) in inside:
                return tree.EMPTY
            try:
                if node.data in ("terminal", "nonterminal"):
                    expr = arguments.get(parts[0]) or Ref(file.resolve(parts[0]))
                    if id(node) not in passed:
                        expr = self._resolve(expr, parts[0], file)
                else:
                    expr = self._lower(node, parts, file)
            except GrammarError as error:
                self._problems.add(error)
                return tree.EMPTY
            if expr.depth > limits.NESTING:
                raise too_deep(file.source, start_of(tokens_in(node)[0]))
            return replace(expr, kept=True) if keeps_all and isinstance(expr, Symbol) else expr

        lowered: Expr = fold(option, lower)
        return lowered

    def _lower(self, node: Node, parts: list[Any], file: File) -> Expr:
        match node.data:
            case "expansions":
                return tree.choice(parts)
            case "expansion":
                return tree.concat(parts)
            case "alias":
                return tree.concat(parts[:1])
            case "maybe":
                return maybe(parts[0])
            case "repetition":
                return tree.repeat(parts[0], *bounds(parts[1], file))
            case "template_usage":
                template, *given = parts
                place = node.children[0].children[0]
                if not self._takes(template, len(given), place, file):
                    return tree.EMPTY
                return Ref(self._instance(template.name, given))
            case "token_reference":
                return read_token_reference(parts[0], file.source)
            case "embedded":
                if id(node) not in self._embedded:
                    embed = read_embedded(parts[0], file, self._compile_part, self._problems)
                    self._embedded[id(node)] = embed
                return self._embedded[id(node)]
        if node.children[0] in ('""', '""i'):
            return tree.EMPTY
        key = self._terminal(anonymous(node, file))
        return Symbol(key, kept=self.terminals[key].text is None)

    def _takes(self, template: Expr, given: int, place: Token, file: File) -> bool:
        """Raises unless it takes so many arguments. False if it is undefined, and so reported."""
        definition = self.file.definitions.get(template.name) if type(template) is Ref else None
        if definition and definition.is_stand_in:
            return False
        wanted = len(definition.parameters) if definition else 0
        if given != wanted:
            subject = f"'{definition.token}'" if definition else "this"
            raise file.error(f"{subject} takes {wanted} template argument(s), not {given}", place)
        return True

    def _resolve(self, use: Expr, place: Token, file: File) -> Expr:
        if type(use) is not Ref or use.name not in self.file.definitions:
            return use
        self._takes(use, 0, place, file)
        definition = self.file.definitions[use.name]
        type_name = lark_name(use.name)
        if not definition.bodies and definition.automaton is None:
            if definition.token not in _DECLARED:
                message = f"{definition.token} is only declared: a post-lexer cannot be enforced,"
                message += " except for _INDENT and _DEDENT"
                raise file.error(message, place, UnsupportedError)
            key = _DECLARED[definition.token]
        elif definition.is_terminal:
            key = use.name
        else:
            return Ref(self._instance(use.name, []))
        self.origins[key] = definition
        return Symbol(key, type=type_name, kept=not type_name.startswith("_"))

    def _instance(self, template: str, given: list[Expr]) -> str:
        """The rule for a template with these arguments. A plain rule is one without any."""
        key = (template, *(tuple(vars(e).values()) if isinstance(e, Ref) else e for e in given))
        if key not in self._instances:
            name = f"{template}{{{len(self._instances)}}}" if given else template
            self._instances[key] = name
            self.origins[name] = definition = self.file.definitions[template]
            if len(self._instances) > len(self.file.definitions) + limits.LARK_TEMPLATE_USES:
                message = f"templates make over {limits.LARK_TEMPLATE_USES:,} rules"
                raise self.error(f"{message} (limit LARK_TEMPLATE_USES)", name, LimitError)
            self._todo.append((name, dict(zip(definition.parameters, given, strict=True))))
        return self._instances[key]

    def _terminal(self, definition: Definition) -> str:
        """Equal patterns are one terminal, so that the parser reads their text only once."""
        pattern = self._patterns.of(definition)
        key = self._keys.setdefault(pattern, f"%{len(self._keys)}")
        known = self.terminals.setdefault(key, Terminal(None, pattern, definition))
        if definition.is_terminal and not known.definition.is_terminal:
            known.definition = definition
        return key

    def _ignored(self, body: Node) -> Terminal:
        words = tokens_in(body)
        if len(words) == 1 and words[0].type == "TERMINAL":
            definition, name = self.file.definitions[words[0]], str(words[0])
        else:
            definition, name = anonymous(body, self.file), None
        return Terminal(name, self._patterns.of(definition), definition)

    def _key_named_terminals(self) -> dict[str, str]:
        origins = self.origins.items()
        named = {name: d for name, d in origins if d.is_terminal and name in self.file.definitions}
        targets: dict[str, str] = {}
        if indentation := self.origins.keys() & {INDENT, DEDENT}:
            with self._problems.noting():
                shown = {self.shown_as(name): name for name in named}
                name = next((shown[name] for name in _NEWLINE_NAMES if name in shown), "")
                if not name:
                    message = "indentation needs a terminal called _NEWLINE or _NL in the rules"
                    raise self.error(message, min(indentation), UnsupportedError)
                pattern = self._patterns.of(named[name])
                self.terminals[NEWLINE] = Terminal(self.shown_as(name), pattern, named.pop(name))
                targets[name] = NEWLINE
        for name, definition in named.items():
            with self._problems.noting():
                targets[name] = self._terminal(definition)
        return targets

    def _plain_rules(self) -> dict[str, Expr]:
        """A terminal takes its one name. Names that share a terminal become rules instead."""
        sharers = defaultdict(list)
        for name, key in self._targets.items():
            sharers[key].append(name)
        keys: dict[str, str] = {}
        shared: dict[str, Expr] = {}
        for key, sharing in sharers.items():
            if len(sharing) == 1:
                self.terminals[key].name = self.shown_as(sharing[0])
                keys[sharing[0]] = key
            else:
                shared |= dict.fromkeys(sharing, Ref(key))

        def plain(leaf: Expr) -> Expr:
            return Ref(keys.get(leaf.name, leaf.name)) if isinstance(leaf, Ref) else leaf

        return {
            name: tree.choice([tree.map_leaves(body, plain) for _, body in options])
            for name, options in self._options.items()
        } | shared
