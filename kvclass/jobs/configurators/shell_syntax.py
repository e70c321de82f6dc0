"""Reads a command line or a script before any value is known.

Each `{{ }}` is first replaced by a mark, one private character. The text is then split into words
with the marks in place, and written again with a reference to a variable for each.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import jinja2

from kvclass.jobs.task import HandlerError

_FIRST_MARK = 0xF0000
MARK = re.compile("[\U000f0000-\U000fffff]")
INDIRECT = "\U000fffff"  # In a word, for a variable or a $( ) that is known to hold a value.
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=")

_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|[^\s;&|<>()])+)""")
_REDIRECTION = re.compile(r"<<<|[<>][>&|]?")
_SEPARATOR = re.compile(r"\|\||\|&?|[;&()]")
# Jinja's comments are off, because ${#name} is shell.
_LEXER = jinja2.Environment(comment_start_string="\0", keep_trailing_newline=True)


def cut(text: str, templates: list[str]) -> str:
    """Gives the text with marks, and appends what they stand for to `templates`."""
    if MARK.search(text) or "\0" in text:
        raise HandlerError("it holds a NUL or a private-use character")
    marked, expression = "", None
    for _, kind, token in _LEXER.lex(text):
        if kind == "block_begin":
            raise HandlerError("{% %} cannot stand in a command; write {{ a if test else b }}")
        if kind == "variable_begin":
            expression = ""
        elif kind == "variable_end":
            marked += chr(_FIRST_MARK + len(templates))
            templates.append(f"{{{{ {(expression or '').strip()} }}}}")
            expression = None
        elif expression is not None:
            expression += token
        elif kind == "data":
            marked += token
    if expression is not None:
        raise HandlerError("a {{ has no }}")
    return marked


def number(mark: str) -> int:
    return ord(mark) - _FIRST_MARK


def variable(mark: str) -> str:
    return f"KVCLASS_VALUE_{number(mark) + 1}"


@dataclass
class Command:
    words: list[str] = field(default_factory=list)  # Without their quotes or redirections.
    fed: bool = False  # A value may reach its standard input.


class Script:
    """A mistake in following the shell's quoting could split a value, but never run it: the
    shell does not read what it takes from a variable as syntax."""

    def __init__(self, marked: str, holding_values: Iterable[str] = ()) -> None:
        self.text = ""
        self.commands: list[Command] = []
        self.marks: list[str] = []
        self.needs_shell = False
        self._source = marked
        self._at = 0
        self._holding_values = set(holding_values)
        self._here_documents: list[tuple[Command, str, str]] = []
        self._commands(nested=False)
        self.commands = [command for command in self.commands if command.words]

    def _sees(self, *starts: str) -> bool:
        return self._source.startswith(starts, self._at)

    def _peek(self) -> str:
        return self._source[self._at : self._at + 1]

    def _copy(self, count: int = 1, within: str = "here") -> str:
        taken = self._source[self._at : self._at + count]
        if MARK.search(taken):
            raise HandlerError(f"a template cannot stand {within}")
        self._at += count
        self.text += taken
        return taken

    def _reference(self, form: str) -> str:
        mark = self._peek()
        self._at += 1
        self.marks.append(mark)
        self.text += form % f"${{{variable(mark)}}}"
        return mark

    def _start_command(self, fed: bool = False) -> Command:
        self.commands.append(Command(fed=fed))
        return self.commands[-1]

    def _commands(self, nested: bool) -> None:
        command, depth, is_target = self._start_command(), 0, False
        while character := self._peek():
            if character in " \t" or self._sees("\\\n"):
                self._copy(2 if character == "\\" else 1)
            elif character == "#":
                self._at = (self._source + "\n").index("\n", self._at)
            elif character == "\n":
                self._copy()
                self._read_here_documents()
                command = self._start_command() if command.words else command
            elif self._sees("((", "[[ "):
                self._opaque(*(("(", ")") if character == "(" else ("[", "]")))
            elif found := _HERE_DOCUMENT.match(self._source, self._at):
                self._copy(len(found[0]), "in the name of a here-document")
                self._here_documents.append((command, found[1], found[2]))
                self.needs_shell = True
            elif found := _REDIRECTION.match(self._source, self._at):
                self._copy(len(found[0]))
                self.needs_shell = is_target = True
                command.fed |= found[0] == "<<<" and self._has_values()
            elif found := _SEPARATOR.match(self._source, self._at):
                self._copy(len(found[0]))
                self.needs_shell = True
                depth += {"(": 1, ")": -1}.get(character, 0)
                if nested and depth < 0:
                    return
                command = self._start_command(found[0] in ("|", "|&") and self._has_values())
            else:
                word = self._word()
                if nested and word == "case" and MARK.search(self._source, self._at):
                    raise HandlerError("a template cannot follow a `case` within $( )")
                if (assigned := ASSIGNMENT.match(word)) and MARK.search(word):
                    self._holding_values.add(assigned[1])
                if not is_target:
                    command.words.append(word)
                is_target = False
        if nested:
            raise HandlerError("a $( is not closed")

    def _has_values(self) -> bool:
        return bool(self._holding_values or MARK.search(self._source))

    def _word(self) -> str:
        word = ""
        while (character := self._peek()) and character not in " \t\n;&|<>()":
            if character == "'":
                word += self._single_quoted()
            elif character == '"':
                self._copy()
                word += self._expanded(len(self._source), closer='"')
            elif character == "\\":
                word += self._copy(2, "after a backslash")[1:].strip("\n")
            elif character in "$`":
                word += self._expansion()
            elif MARK.match(character):
                word += self._reference('"%s"')
            else:
                self.needs_shell |= character in "*?[" or (character == "~" and not word)
                word += self._copy()
        return word

    def _single_quoted(self) -> str:
        self._copy()
        word = ""
        while (character := self._peek()) != "'":
            if not character:
                raise HandlerError("a ' is not closed")
            word += self._reference("'\"%s\"'") if MARK.match(character) else self._copy()
        self._copy()
        return word

    def _expanded(self, end: int, closer: str = "") -> str:
        """Within double quotes, or a here-document."""
        word = ""
        while self._at < end:
            character = self._peek()
            if character == closer:
                self._copy()
                return word
            if character == "\\":
                pair = self._copy(2, "after a backslash; double the backslash")
                word += pair[1:].strip("\n") if pair[1:] in '$`"\\\n' else pair
            elif character in "$`":
                word += self._expansion()
            else:
                word += self._reference("%s") if MARK.match(character) else self._copy()
        if closer:
            raise HandlerError(f"a {closer} is not closed")
        return word

    def _expansion(self) -> str:
        self.needs_shell = True
        start = self._at
        if self._sees("`"):
            end = self._source.find("`", start + 1)
            if end < 0:
                raise HandlerError("a ` is not closed")
            self._copy(end + 1 - start, "within backticks; use $( )")
        elif self._sees("$(("):
            self._opaque("(", ")")
        elif self._sees("$["):
            self._opaque("[", "]")
        elif self._sees("${"):
            self._opaque("{", "}")
        elif self._sees("$("):
            self._copy(2)
            self._commands(nested=True)
        elif MARK.match(self._source, start + 1):
            raise HandlerError("a template cannot stand after a $; remove it, or write \\$")
        else:
            self._copy()
        taken = self._source[start : self._at]
        named = _VARIABLE.match(self._source, start)
        holds_value = MARK.search(taken) or (named and named[1] in self._holding_values)
        return INDIRECT if holds_value else "$"

    def _opaque(self, opener: str, closer: str) -> None:
        """Where bash may evaluate a variable's text as arithmetic, and so run it."""
        self.needs_shell = True
        depth = 0
        for end in range(self._at, len(self._source)):
            depth += {opener: 1, closer: -1}.get(self._source[end], 0)
            if depth == 0 and self._source[end] == closer:
                self._copy(end + 1 - self._at, "within ${ }, (( )) or [[ ]]; use [ ] or expr")
                return
        raise HandlerError(f"a {opener} is not closed")

    def _read_here_documents(self) -> None:
        pending, self._here_documents = self._here_documents, []
        for command, dash, written in pending:
            name = re.sub(r"""['"\\]""", "", written)
            tabs = "\t*" if dash else ""
            last = re.compile(f"^{tabs}{re.escape(name)}$", re.M).search(self._source, self._at)
            if not last:
                raise HandlerError(f"the here-document has no line {name} to end it")
            if name == written:
                command.fed |= bool(MARK.search(self._expanded(last.start())))
            self._copy(last.end() - self._at, f"in a quoted here-document; write <<{name}")
