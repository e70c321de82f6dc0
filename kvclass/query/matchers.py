"""The kinds of value in a query. Each picks from many leaves at once, which spares a call each."""

import ipaddress
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from kvclass.query import versions
from kvclass.query.leaves import NULL, Leaf, leaf_of, number, spelling, words

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

_REGEX_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Exact:
    text: str

    def leaves(self) -> set[Leaf]:
        """Every leaf that matches, so that the index can look each up directly."""
        found: set[Leaf] = {self.text}
        if self.text in ("true", "false", "null"):
            found.add(self.text.encode())
        elif (amount := number(self.text)) is not None and math.isfinite(amount):
            if float(amount) == amount:
                found.add(leaf_of(float(amount)))
            if int(amount) == amount:
                found.add(b"%d" % int(amount))
            if amount == 0:
                found |= {b"0.0", b"-0.0"}
        return found

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        return list(self.leaves().intersection(leaves))


@dataclass(frozen=True)
class Counted:
    """One value of one type, as a report tells them apart. Null is also the lack of a value."""

    leaf: Leaf

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        return [leaf for leaf in leaves or [NULL] if leaf == self.leaf]


@dataclass(frozen=True)
class OneOf:
    texts: frozenset[str]

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        return [leaf for leaf in leaves if leaf in self.texts]


@dataclass(frozen=True)
class Glob:
    pieces: tuple[str, ...]  # What stands around the stars: at least two.

    def fits(self, text: str) -> bool:
        first, *middle, last = self.pieces
        place, end = len(first), len(text) - len(last)
        if place > end or not text.startswith(first) or not text.endswith(last):
            return False
        for piece in middle:
            if (place := text.find(piece, place, end)) < 0:
                return False
            place += len(piece)
        return True

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        longest = max(self.pieces, key=len)
        near = [x for x in leaves if longest in (x if isinstance(x, str) else x.decode())]
        if self.pieces == ("", longest, ""):
            return near
        if self.pieces == (longest, ""):
            return [x for x in near if spelling(x).startswith(longest)]
        if self.pieces == ("", longest):
            return [x for x in near if spelling(x).endswith(longest)]
        return [x for x in near if self.fits(spelling(x))]


@dataclass(frozen=True)
class Regex:
    pattern: str
    ignore_case: bool
    compiled: Any = field(compare=False, repr=False)

    @classmethod
    def of(cls, pattern: str, ignore_case: bool) -> "Regex":
        """Raises ValueError with RE2's reason."""
        import re2

        options = re2.Options()
        options.log_errors = False
        options.case_sensitive = not ignore_case
        options.max_mem = _REGEX_BYTES
        # A set only says whether it matches, at a fraction of the cost of a match object.
        compiled = re2.Set.SearchSet(options)
        try:
            compiled.Add(pattern)
            compiled.Compile()
        except re2.error:
            try:
                re2.compile(pattern, options)
            except re2.error as error:
                raise ValueError(spelling(error.args[0])) from None
            raise ValueError("pattern too large") from None
        return cls(pattern, ignore_case, compiled)

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        match = self.compiled.Match
        return [leaf for leaf in leaves if match(leaf)]


@dataclass(frozen=True)
class Comparison:
    sign: str
    bound: int | float | str

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        holds, bound = COMPARISONS[self.sign], self.bound
        if isinstance(bound, str):
            return [x for x in leaves if isinstance(x, str) and holds(x, bound)]
        return [x for x in leaves if (n := number(spelling(x))) is not None and holds(n, bound)]


@dataclass(frozen=True)
class VersionComparison:
    sign: str
    bound: versions.Order
    needs_two_dots: bool = False  # Leaves what may be a decimal to a Comparison.

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        holds, bound = COMPARISONS[self.sign], self.bound
        if self.needs_two_dots:
            leaves = [x for x in leaves if isinstance(x, str) and versions.has_two_dots(x)]
        return [x for x in leaves if (v := versions.order(spelling(x))) and holds(v, bound)]


@dataclass(frozen=True)
class Network:
    """Addresses in it, also with a prefix length of their own, and the networks inside it."""

    network: ipaddress.IPv4Network | ipaddress.IPv6Network

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        mark = "." if self.network.version == 4 else ":"
        return [x for x in leaves if isinstance(x, str) and mark in x and self._holds(x)]

    def _holds(self, text: str) -> bool:
        try:
            if "/" not in text:
                return ipaddress.ip_address(text) in self.network
            given = ipaddress.ip_interface(text)
        except ValueError:
            return False
        own = given.network
        is_wider = given.ip == own.network_address and own.prefixlen < self.network.prefixlen
        return given.ip in self.network and not is_wider


@dataclass(frozen=True)
class AnyOf:
    """A value with several readings, such as a list with commas, which is also its own text."""

    parts: tuple["Matcher", ...]

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        return list(dict.fromkeys(leaf for part in self.parts for leaf in part.pick(leaves)))


@dataclass(frozen=True)
class Phrase:
    """Full text: these words, one after another."""

    words: tuple[str, ...]

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        wanted = f" {' '.join(self.words)} "
        near = leaves
        for word in sorted(set(self.words), key=len, reverse=True)[:3]:
            near = [x for x in near if word in (x if isinstance(x, str) else x.decode()).casefold()]
        return [x for x in near if wanted in f" {' '.join(words(spelling(x).casefold()))} "]


@dataclass(frozen=True)
class WordGlob:
    """Full text: a glob that fits one word, or the whole text."""

    glob: Glob

    def pick(self, leaves: Sequence[Leaf]) -> list[Leaf]:
        longest, fits = max(self.glob.pieces, key=len), self.glob.fits
        return [
            leaf
            for leaf in leaves
            if longest in (text := spelling(leaf).casefold())
            and (fits(text) or any(map(fits, words(text))))
        ]


Matcher = (
    Exact
    | Counted
    | OneOf
    | Glob
    | Regex
    | Comparison
    | VersionComparison
    | Network
    | AnyOf
    | Phrase
    | WordGlob
)
