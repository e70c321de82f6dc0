"""Puppet's tokens. Strings nest, heredocs jump and `/` depends on its place, so this is by hand."""

import bisect
import re
from collections.abc import Iterator

from lark import Token

from kvclass.formats import source
from kvclass.formats.source import Mistake

Template = list[str | list[Token]]  # Text, and the tokens of each interpolation.

_MOST_NESTED_STRINGS = 16
_VARIABLE = re.compile(r"\$((?:::)?(?:\w+::)*\w+)", re.ASCII)
_BLANK = re.compile(r"[^\S\n]+|#.*|/\*(?s:.*?)\*/")
_NAMED = re.compile(
    r"(?P<VARIABLE>\$(?:::)?(?:\w+::)*\w+)"
    r"|(?P<NUMBER>(?:0[xX][0-9A-Fa-f]+|\d+(?:\.\d+)?(?:[eE]-?\d+)?)\b)"
    r"|(?P<TYPE>(?:::)?[A-Z]\w*(?:::[A-Za-z]\w*)*)"
    r"|(?P<WORD>(?:::)?[a-z_0-9](?:[\w-]*\w)?(?:::\w(?:[\w-]*\w)?)*)"
    r"|(?P<COLLECT><<?\|)|(?P<END_COLLECT>\|>>?)|(?P<ARROW>[-~]>|<[-~])|(?P<APPEND>[-+]=)"
    r"|(?P<symbol>=>|[][{}(),;:.])|(?P<OPERATOR>[=!][=~]|\+>|<<|>>|[<>]=?|[+/%])"
    r"|(?P<ASSIGN>=)|(?P<MINUS>-)|(?P<STAR>\*)|(?P<PREFIX>!|@@?)|(?P<QUESTION>\?)|(?P<PIPE>\|)",
    re.ASCII,
)
_HOST_NAME = re.compile(r"[\w.-]+", re.ASCII)
_SINGLE_QUOTED = re.compile(r"'((?:[^'\\]++|\\.)*+)'", re.DOTALL)
_REGEX = re.compile(r"/((?:[^/\\\n]++|\\.)*+)/")
_HEREDOC = re.compile(r"@\(([^:/\r\n)]+)(?::[ \t]*[a-z][\w+]+[ \t]*)?(?:/([trnsuL$]*)[ \t]*)?\)")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|(\r\n|.))", re.DOTALL)
_ORDINARY_TEXT = re.compile(r'.[^\\$"]*', re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "s": " ", "L": "", "u": "\\u"}
_BEFORE_ARROW = re.compile(r"\s*[=+]>")
_BEFORE_ARGUMENT = re.compile(r"""\s*+(?!(?:in|and|or)\s)(?:[\w$'"\[#*]|::|@\(|/\*)""")
_BEFORE_TYPE = re.compile(r"\s+[A-Z]")

_VALUE_WORDS = {"true": "CONSTANT", "false": "CONSTANT", "undef": "CONSTANT", "default": "DEFAULT"}
KEYWORDS = {
    **_VALUE_WORDS,
    **{word: word.upper() for word in ("node", "inherits", "class", "elsif", "else")},
    **dict.fromkeys(("define", "function"), "DEFINE"),
    **dict.fromkeys(("if", "unless", "case"), "IF"),
    **dict.fromkeys(("and", "or", "in"), "OPERATOR"),
}
# The functions that can be called without brackets.
_COMMAND = re.compile(
    "include|contain|require|import|realize|tag|debug|info|notice|warning|err|fail|return|next"
)
_ENDS_A_VALUE = frozenset(
    {")", "]", "END_COLLECT", "WORD", "TYPE", "NUMBER", "STRING", "TEMPLATE", "CONSTANT"}
    | {"REGEX", "VARIABLE"}
)
_BEFORE_A_STATEMENT = _ENDS_A_VALUE | {"", "{", "}", ";"}


class Lexer:
    """A symbol's type is its own text. The `value` of a TEMPLATE is a Template."""

    def __init__(self, text: str, first_line: int = 1, depth: int = 0) -> None:
        self._text = text
        self._at = 0
        self._first_line = first_line
        self._breaks = [found.start() for found in re.finditer("\n", text)]
        self._depth = depth
        self._after_heredoc: int | None = None  # Where to go on at the end of this line.

    def tokens(self) -> Iterator[Token]:
        before, in_heading = "", False
        while True:
            end_of_last = self._at
            self._skip_blanks()
            if self._at == len(self._text):
                return
            line, touches = self._line(), self._at == end_of_last
            kind, value = self._next(before, in_heading)
            if kind == "[" and touches and before in _ENDS_A_VALUE | {"}"}:
                kind = "INDEX"
            token = Token(kind, value if isinstance(value, str) else '"..."', line=line)
            token.value = value
            in_heading = kind == "NODE" or (in_heading and kind != "{")
            before = kind
            yield token

    def _line(self) -> int:
        return self._first_line + bisect.bisect_left(self._breaks, self._at)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _is_at(self, text: str) -> bool:
        return self._text.startswith(text, self._at)

    def _skip_blanks(self) -> None:
        while True:
            if self._is_at("\n"):
                self._at = max(self._after_heredoc or 0, self._at + 1)
                self._after_heredoc = None
            elif not self._take(_BLANK):
                return

    def _next(self, before: str, in_heading: bool) -> tuple[str, str | Template]:
        place = self._line(), 1
        if in_heading and (found := self._take(_HOST_NAME)):
            return "INHERITS" if found[0] == "inherits" else "HOST_NAME", found[0]
        if found := self._take(_SINGLE_QUOTED):
            return "STRING", re.sub(r"\\([\\'])", r"\1", found[1])
        if self._is_at('"'):
            self._at += 1
            return self._string("\\$'\"rntsuL", interpolates=True, quoted=True)
        if self._is_at("@("):
            return self._heredoc()
        if self._is_at("'") or self._is_at("/*"):
            raise Mistake(
                f"this {'quote' if self._is_at(chr(39)) else 'comment'} is never closed", place
            )
        if (in_heading or before not in _ENDS_A_VALUE) and (found := self._take(_REGEX)):
            return "REGEX", found[1]
        if not (found := self._take(_NAMED)):
            hint = source.hint(self._text, self._at)
            raise Mistake(f"Puppet has no use for {self._text[self._at]!r} here{hint}", place)
        if found.lastgroup == "WORD":
            return self._kind_of_word(found[0], before), found[0]
        return found[0] if found.lastgroup == "symbol" else str(found.lastgroup), found[0]

    def _kind_of_word(self, word: str, before: str) -> str:
        def is_followed(pattern: re.Pattern[str]) -> bool:
            return bool(pattern.match(self._text, self._at))

        if before == "." or is_followed(_BEFORE_ARROW):
            return _VALUE_WORDS.get(word, "WORD")
        if before in _BEFORE_A_STATEMENT:
            if _COMMAND.fullmatch(word) and is_followed(_BEFORE_ARGUMENT):
                return "COMMAND"
            if word == "type" and is_followed(_BEFORE_TYPE):
                return "TYPE_ALIAS"
        return KEYWORDS.get(word, "WORD")

    def _string(
        self, escapes: str, *, interpolates: bool, quoted: bool
    ) -> tuple[str, str | Template]:
        place = self._line(), 1
        parts: Template = []
        while not (quoted and self._is_at('"')):
            if escapes and (found := self._take(_ESCAPE)):
                parts.append(self._unescaped(found, escapes))
            elif interpolates and self._is_at("${"):
                self._at += 2
                parts.append(self._interpolation())
            elif interpolates and (found := self._take(_VARIABLE)):
                parts.append([Token("VARIABLE", found[0], line=self._line())])
            elif found := self._take(_ORDINARY_TEXT):
                parts.append(found[0])
            elif quoted:
                raise Mistake("this quote is never closed", place)
            else:
                break
        self._at += quoted
        texts = [part for part in parts if isinstance(part, str)]
        return ("STRING", "".join(texts)) if len(texts) == len(parts) else ("TEMPLATE", parts)

    def _unescaped(self, escape: re.Match[str], escapes: str) -> str:
        if digits := escape[1] or escape[2]:
            if "u" not in escapes:
                return escape[0]
            if (code := int(digits, 16)) > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
                raise Mistake(f"{escape[0]} is not a character", (self._line(), 1))
            return chr(code)
        letter = "L" if escape[3].endswith("\n") else escape[3]
        if letter not in escapes or escape[3] == "L":
            return escape[0]
        return _ESCAPED.get(letter, letter)

    def _interpolation(self) -> list[Token]:
        place = self._line(), 1
        self._depth += 1
        if self._depth > _MOST_NESTED_STRINGS:
            raise Mistake(f"strings are nested more than {_MOST_NESTED_STRINGS} deep", place)
        inside: list[Token] = []
        open_braces = 0
        for token in self.tokens():
            open_braces += (token.type == "{") - (token.type == "}")
            if open_braces < 0:
                self._depth -= 1
                return _with_variable_first(inside)
            inside.append(token)
        raise Mistake("this ${ is never closed", place)

    def _heredoc(self) -> tuple[str, str | Template]:
        place = self._line(), 1
        opening = self._take(_HEREDOC)
        if not opening or not (tag := opening[1].strip().strip('"').strip()):
            raise Mistake('a heredoc opens as @(END), @("END") or @(END:syntax/escapes)', place)
        start = self._after_heredoc or self._text.find("\n", self._at) + 1
        closing = re.compile(
            rf"(?<![ \t])([ \t]*+)(\|[ \t]*+)?(-[ \t]*+)?{re.escape(tag)}[ \t]*+\r?(?:\n|\Z)"
        ).search(self._text, start)
        if not start or not closing:
            raise Mistake(f"the heredoc's end tag {source.shorten(tag)!r} is missing", place)
        self._after_heredoc = closing.end()
        text = self._text[start : self._text.rfind("\n", 0, closing.start()) + 1]
        if closing[2]:
            text = re.sub(f"(?m)^{closing[1]}", "", text)
        if closing[3]:
            text = re.sub(r"\r?\n\Z", "", text)
        escapes = "" if opening[2] is None else "\\" + (opening[2] or "trnsuL$")
        inner = Lexer(text, place[0] + 1, self._depth + 1)
        return inner._string(escapes, interpolates='"' in opening[1], quoted=False)


def _with_variable_first(tokens: list[Token]) -> list[Token]:
    """In `${name}` and `${name[0]}`, the name is a variable's."""
    is_alone = len(tokens) == 1 or (len(tokens) > 1 and tokens[1].type in ("INDEX", "."))
    if is_alone and tokens[0].type not in ("STRING", "TEMPLATE", "REGEX"):
        first = tokens[0]
        if _VARIABLE.fullmatch(f"${first}"):
            return [Token("VARIABLE", f"${first}", line=first.line), *tokens[1:]]
    return tokens
