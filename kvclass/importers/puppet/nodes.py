"""Turns node definitions into hosts and groups, so that one definition applies to each host."""

import hashlib
import re
from dataclasses import dataclass, field

from kvclass.errors import KvclassError
from kvclass.formats.files import Located
from kvclass.importers.puppet import patterns
from kvclass.importers.puppet.manifests import Statement
from kvclass.importers.puppet.scope import Scope
from kvclass.importers.puppet.syntax import Syntax, children, kind_of, line_of
from kvclass.importers.reading import Site
from kvclass.model import limits, names
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, HOST, Document
from kvclass.query.rule import check_rule

# No node's name holds a colon, so the groups that are made up here cannot collide with one.
TOP_SCOPE = "puppet:top_scope"
NODE_NAME = re.compile(r"[\w.-]+", re.ASCII)


@dataclass(eq=False)
class _Definition:
    statement: Statement
    ids: list[str] = field(default_factory=list)  # One for each name and each regex.
    parent: str | None = None

    @property
    def holder(self) -> str:
        """The node that gets the body."""
        return self.ids[0] if len(self.ids) == 1 else f"puppet:list:{self.ids[0][:240]}"


class Nodes:
    def __init__(self, site: Site, top: Scope) -> None:
        self._site = site
        self._top = top
        self._definitions: list[_Definition] = []
        self._by_id: dict[str, _Definition] = {}
        self._patterns: dict[str, str] = {}  # By id, in Puppet's order.
        self._scopes: dict[_Definition, Scope] = {}

    def add(self, statement: Statement) -> None:
        definition = _Definition(statement)
        _, listed, *rest = children(statement.syntax)
        for name in children(listed):
            if not (node_id := self._id_of(name, statement.file)):
                continue
            if first := self._by_id.get(node_id):
                self._site.errors.append(
                    f"{statement.file}:{line_of(name)}: the node {str(name)!r} is already"
                    f" defined at {first.statement.where}"
                )
            else:
                self._by_id[node_id] = definition
                definition.ids.append(node_id)
        if kind_of(rest[0]) == "parent":
            definition.parent = self._id_of(children(rest[0])[1], statement.file)
        self._definitions.append(definition)

    def write(self, where: str) -> None:
        """`where` stands for the top scope."""
        self._put(TOP_SCOPE, GROUP, None, self._top.declared(), where)
        for definition in self._definitions:
            self._evaluate(definition)
        rules = self._rules()
        if self._site.errors:
            return
        inherited = {definition.parent for definition in self._definitions}
        for definition in self._definitions:
            self._write_definition(definition, inherited, rules)
        self._write_fallback(where)
        if short := [name for name in self._site.expected if "." not in name]:
            self._site.warnings.append(
                f"{self._by_id[short[0]].statement.where}: a short name such as {short[0]!r}"
                f" ({len(short)} in all) matches only that very certname, as in Puppet 7;"
                " write names in full if your hosts have a domain"
            )

    def _id_of(self, name: Syntax, file: str) -> str | None:
        text = str(name)
        try:
            if kind_of(name) == "REGEX":
                readable = "_".join(re.findall("[a-z0-9]+", re.sub(r"\\\w", " ", text.lower())))
                digest = hashlib.sha256(text.encode()).hexdigest()[:8]
                node_id = f"puppet:regex:{readable[:60]}_{digest}"
                self._patterns[node_id] = patterns.to_re2(text)
                return node_id
            if kind_of(name) != "TEMPLATE" and NODE_NAME.fullmatch(text):
                return names.node_id(text)
            cause = f"a node's name holds only letters, digits, '_', '-' and '.': {text!r:.80}"
        except ValueError as error:
            cause = f"a rule's regex is RE2, which cannot take /{text:.80}/: {error}"
        except KvclassError as error:
            cause = error.detail
        self._site.errors.append(f"{file}:{line_of(name)}: {cause}")
        return None

    def _evaluate(self, definition: _Definition) -> None:
        """Evaluates a node definition, after those that it inherits from."""
        line: list[_Definition] = []
        next_up: _Definition | None = definition
        while next_up and next_up not in self._scopes:
            line.append(last := next_up)
            next_up = self._by_id.get(last.parent or "")
            if last.parent and not next_up:
                cause = f"it inherits {last.parent!r}, and there is no such node"
            elif next_up in line:
                path = [str(one.parent) for one in (last, *line[line.index(next_up) :])]
                cause = f"nodes inherit in a cycle: {' -> '.join(path)}"
            elif len(line) > limits.INHERITANCE_DEPTH:
                cause = f"inheritance is deeper than the limit of {limits.INHERITANCE_DEPTH}"
            else:
                continue
            self._site.errors.append(f"{last.statement.where}: {cause}")
            next_up = None
        scope = self._scopes[next_up] if next_up else self._top
        for one in reversed(line):
            scope = self._scopes[one] = Scope(self._site, scope)
            for syntax in children(children(one.statement.syntax)[-1]):
                scope.run(syntax, one.statement.file)
            if overridden := scope.overridden():
                self._site.warnings.append(
                    f"{one.statement.where}: the classes of {one.parent!r} will see this node's"
                    f" ${', $'.join(overridden)}; in Puppet 3 they saw the parent's"
                )

    def _rules(self) -> dict[str, Document]:
        exact = [it for it in self._by_id if it not in self._patterns and it != DEFAULT_GROUP]
        rules: dict[str, Document] = {}
        earlier: list[str] = []
        for node_id, pattern in self._patterns.items():
            if node_id not in self._by_id:
                continue
            match = patterns.rule_for(pattern, earlier, exact)
            earlier.append(pattern)
            # The priority records the order, for an export.
            rules[node_id] = {"match": match, "priority": -len(earlier)}
            try:
                check_rule(match)
            except KvclassError as error:
                self._site.errors.append(
                    f"{self._by_id[node_id].statement.where}: the rule for this regex must exclude"
                    f" the earlier ones; start them with ^ and fixed text: {error.detail:.200}"
                )
        return rules

    def _write_definition(
        self, definition: _Definition, inherited: set[str | None], rules: dict[str, Document]
    ) -> None:
        scope, where = self._scopes[definition], definition.statement.where
        parent = self._by_id[definition.parent].holder if definition.parent else TOP_SCOPE
        body = scope.declared()
        if len(definition.ids) > 1:
            self._put(definition.holder, GROUP, parent, body, where)
            parent, body = definition.holder, {}
        for node_id in definition.ids:
            if node_id == DEFAULT_GROUP and scope.fails and node_id not in inherited:
                continue  # A host that Puppet refused must not get an answer.
            is_base = node_id in inherited and "." not in node_id and len(definition.ids) == 1
            if node_id in rules or node_id == DEFAULT_GROUP or is_base:
                self._put(node_id, GROUP, parent, body | rules.get(node_id, {}), where)
            else:
                self._put(node_id, HOST, parent, body, where)
                self._site.expected[node_id] = scope.resolved()

    def _write_fallback(self, where: str) -> None:
        if not self._definitions:
            if not self._top.resolved()["class"]:
                self._site.errors.append(f"{where}: no node is defined, and no class included")
            self._put(DEFAULT_GROUP, GROUP, TOP_SCOPE, {}, where)
        elif DEFAULT_GROUP not in self._by_id:
            # Puppet looks `default` up like any name, so a regex can stand in for it.
            for node_id, pattern in self._patterns.items():
                if patterns.matching(pattern, [DEFAULT_GROUP]):
                    where = self._by_id[node_id].statement.where
                    self._put(DEFAULT_GROUP, GROUP, node_id, {}, where)
                    self._site.warnings.append(
                        f"{where}: this regex matches the word 'default', so Puppet uses it for"
                        " every host without a node; so does kvclass"
                    )
                    return

    def _put(self, node_id: str, kind: str, parent: str | None, body: Document, where: str) -> None:
        document = {"node_id": node_id, "kind": kind, "parent": [parent] if parent else [], **body}
        self._site.items.append(Located(document, where))
