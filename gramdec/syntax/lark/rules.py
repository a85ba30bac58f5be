"""A Lark grammar as rule trees over terminals: the part that its start rule reaches."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from lark import Token
from lark.lexer import Pattern

from gramdec import limits
from gramdec.errors import GrammarError, LimitError, UnsupportedError
from gramdec.syntax import tree
from gramdec.syntax.lark.files import Definition, File, Node, tokens
from gramdec.syntax.lark.terminals import Patterns, Terminal, bounds
from gramdec.syntax.reader import start_of, too_deep
from gramdec.syntax.tree import Expr, Ref

# What references to the indentation terminals are called, whatever the grammar calls them.
NEWLINE, INDENT, DEDENT = "%newline", "%indent", "%dedent"
_DECLARED = {"_INDENT": INDENT, "_DEDENT": DEDENT, "INDENT": INDENT, "DEDENT": DEDENT}
_NEWLINE_NAMES = ("_NEWLINE", "_NL", "NEWLINE", "NL")


class LarkGrammar:
    """A reference names one of `rules` or `terminals`, or is INDENT or DEDENT."""

    def __init__(
        self, file: File, start: str | None, suggest: Callable[[str, Iterable[str]], str]
    ) -> None:
        self.rules: dict[str, Expr] = {}
        self.terminals: dict[str, Terminal] = {}
        # The definition behind each rule and each named terminal that is in use.
        self.origins: dict[str, Definition] = {}
        self._file = file
        self._suggest = suggest
        self._patterns = Patterns()
        self._instances: dict[tuple[str, ...], str] = {}
        self._todo: list[tuple[str, dict[str, str]]] = []
        self._keys: dict[Pattern, str] = {}

        self._check_names()
        self.start = self._instance(self._start(start), [])
        for name, arguments in self._todo:
            bodies = self.origins[name].bodies
            self.rules[name] = tree.choice([self._body(*body, arguments) for body in bodies])
        self.ignored = [self._ignored(body) for body in file.ignored]
        self._name_terminals()

    def shown_as(self, name: str) -> str | None:
        """The user's name for a rule or terminal, without module or template arguments."""
        return name.partition("{")[0].rpartition(".")[2] if name in self.origins else None

    def error(
        self, message: str, name: str, kind: type[GrammarError] = GrammarError
    ) -> GrammarError:
        return self.origins[name].file.error(message, self.origins[name].token, kind)

    def _start(self, start: str | None) -> str:
        definitions = self._file.definitions.items()
        rules = [name for name, d in definitions if not (d.is_terminal or d.parameters)]
        if start is None:
            own = [name for name in rules if self._file.definitions[name].file is self._file]
            if not own and "start" not in rules:
                raise self._file.source.error('there is no rule; one reads start: "a" b', 0)
            return "start" if "start" in rules else own[0]
        if start not in rules:
            message = f"no rule '{start}' to start from{self._suggest(start, rules)}"
            raise GrammarError(message, file=self._file.source.file)
        return start

    def _check_names(self) -> None:
        definitions = self._file.definitions
        if len(definitions) > limits.RULES:
            message = f"more than {limits.RULES:,} rules (limit RULES)"
            raise LimitError(message, file=self._file.source.file)
        bodies = [(*body, d.parameters) for d in definitions.values() for body in d.bodies]
        for body, file, parameters in bodies + [(b, self._file, ()) for b in self._file.ignored]:
            for node in body.iter_subtrees():
                if node.data == "alias":  # It only names a node of Lark's parse tree.
                    node.data, node.children = "value", node.children[:1]
            for token in tokens(body):
                is_name = token.type in ("RULE", "TERMINAL") and token not in parameters
                if is_name and file.qualify(token) not in file.definitions:
                    raise self._undefined(token, file)

    def _undefined(self, token: Token, file: File) -> GrammarError:
        names = (name.rpartition(".")[2] for name in file.definitions)
        hint = self._suggest(token, (n for n in names if file.qualify(n) in file.definitions))
        message = f"undefined {token.type.lower()} '{token}'{hint}"
        return file.bad_imports.get(token) or file.error(message, token)

    def _body(self, body: Node, file: File, arguments: dict[str, str]) -> Expr:
        done: dict[int, Any] = {}
        for node in body.iter_subtrees():
            parts = [done.pop(id(child), child) for child in node.children]
            match node.data:
                case "expansions":
                    expr = tree.choice(parts)
                case "expansion":
                    expr = tree.concat(parts)
                case "maybe":
                    expr = tree.repeat(parts[0], 0, 1)
                case "expr":
                    expr = tree.repeat(parts[0], *bounds(node, file))
                case "literal" | "range":
                    expr = Ref(self._anonymous(node, file), start_of(parts[0]))
                case "terminal" | "nonterminal":
                    name = arguments.get(parts[0]) or file.qualify(parts[0])
                    expr = Ref(name, start_of(parts[0]))
                case "template_usage":
                    template, *given = parts
                    self._check_arguments(template, len(given), file)
                    expr = Ref(self._instance(template.name, given), template.offset)
                case _:
                    expr = parts[0]
            if expr.depth > limits.NESTING:
                raise too_deep(file.source, start_of(tokens(node)[0]))
            done[id(node)] = expr
        return tree.map_leaves(done[id(body)], lambda leaf: self._resolve(leaf, file))

    def _check_arguments(self, ref: Ref, given: int, file: File) -> None:
        definition = self._file.definitions.get(ref.name)
        wanted = len(definition.parameters) if definition else 0
        if given != wanted:
            subject = f"'{definition.token}'" if definition else "this"
            message = f"{subject} takes {wanted} template argument(s), not {given}"
            raise file.source.error(message, ref.offset)

    def _resolve(self, leaf: Expr, file: File) -> Expr:
        if not isinstance(leaf, Ref) or leaf.name not in self._file.definitions:
            return leaf
        self._check_arguments(leaf, 0, file)
        definition = self._file.definitions[leaf.name]
        if not definition.bodies:
            if definition.token not in _DECLARED:
                message = f"{definition.token} is only declared: a post-lexer cannot be enforced,"
                message += " except for _INDENT and _DEDENT"
                raise file.source.error(message, leaf.offset, UnsupportedError)
            self.origins[_DECLARED[definition.token]] = definition
            return Ref(_DECLARED[definition.token])
        if definition.is_terminal:
            self.origins[leaf.name] = definition
        else:
            self._instance(leaf.name, [])
        return leaf

    def _instance(self, template: str, given: list[Ref]) -> str:
        """The rule for a template with these arguments. A plain rule is one without any."""
        key = (template, *(ref.name for ref in given))
        if key not in self._instances:
            name = f"{template}{{{len(self._instances)}}}" if given else template
            self._instances[key] = name
            self.origins[name] = definition = self._file.definitions[template]
            if len(self._instances) > len(self._file.definitions) + limits.LARK_TEMPLATE_USES:
                message = f"templates make over {limits.LARK_TEMPLATE_USES:,} rules"
                raise self.error(f"{message} (limit LARK_TEMPLATE_USES)", name, LimitError)
            self._todo.append((name, dict(zip(definition.parameters, key[1:], strict=True))))
        return self._instances[key]

    def _anonymous(self, body: Node, file: File) -> str:
        return self._terminal(Definition(body.children[0], file, (0, 0), [(body, file)]))

    def _terminal(self, definition: Definition) -> str:
        """Equal patterns are one terminal, so that the parser reads their text only once."""
        pattern = self._patterns.of(definition)
        key = self._keys.setdefault(pattern, f"%{len(self._keys)}")
        known = self.terminals.setdefault(key, Terminal(None, pattern, definition))
        if definition.token.type == "TERMINAL" and known.definition.token.type != "TERMINAL":
            known.definition = definition
        return key

    def _ignored(self, body: Node) -> Terminal:
        words = tokens(body)
        if len(words) == 1 and words[0].type == "TERMINAL":
            definition, name = self._file.definitions[words[0]], str(words[0])
        elif words:
            definition, name = Definition(words[0], self._file, (0, 0), [(body, self._file)]), None
        else:
            source = self._file.source
            raise source.error("%ignore needs a terminal", source.text.find("%ignore"))
        return Terminal(name, self._patterns.of(definition), definition)

    def _name_terminals(self) -> None:
        """Point names at their patterns. A name that shares its pattern becomes a rule."""
        named = {
            name: definition
            for name, definition in self.origins.items()
            if definition.is_terminal and name in self._file.definitions
        }
        targets: dict[str, str] = {}
        if indentation := self.origins.keys() & {INDENT, DEDENT}:
            shown = {self.shown_as(name): name for name in named}
            name = next((shown[name] for name in _NEWLINE_NAMES if name in shown), "")
            if not name:
                message = "indentation needs a terminal called _NEWLINE or _NL in the rules"
                raise self.error(message, min(indentation), UnsupportedError)
            pattern = self._patterns.of(named[name])
            self.terminals[NEWLINE] = Terminal(self.shown_as(name), pattern, named.pop(name))
            targets[name] = NEWLINE
        names = defaultdict(list)
        for name, definition in named.items():
            names[self._terminal(definition)].append(name)
        for key, sharing in names.items():
            if len(sharing) == 1:
                self.terminals[key].name = self.shown_as(sharing[0])
                targets[sharing[0]] = key
            else:
                self.rules |= dict.fromkeys(sharing, Ref(key))

        def retarget(leaf: Expr) -> Expr:
            return Ref(targets.get(leaf.name, leaf.name)) if isinstance(leaf, Ref) else leaf

        self.rules = {name: tree.map_leaves(body, retarget) for name, body in self.rules.items()}
