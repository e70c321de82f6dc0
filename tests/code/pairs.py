"""Seeded pairs of a Puppet type and a value, of which about a third fit."""

import random

TEXTS = [
    "", "a", "on", "ON", "off", "80", "abc", "web01", "Web01", "a.example.com", "/etc/ntp", "ff",
    "a\nb", "abc\n", "x\nabc", "é", "ééé", "it's", "a\\b", "a b", "a/b", "1.5", "true", "\v",
]  # fmt: skip
NUMBERS = [0, 1, -1, 2, 3, 5, 8, 80, 255, 256, 65535, 65536, 2**63 - 1]
FLOATS = [0.0, 1.0, -1.5, 0.5, 2.5, 80.0, 1e10]
KEYS = ["a", "on", "abc", "web01"]
PATTERNS = [
    r"/^abc$/", r"/\Aabc\z/", r"/\Aabc\Z/", r"/^\d+$/", r"/\A[a-z]+\d{2}\z/", r"/^\h+$/",
    r"/(?i)\Aweb/", r"/(?i:on)|off/", r"/\A\/[^\/\0]+/", r"/a.b/", r"/(?m:a.b)/", r"/^.{,2}$/",
    r"/\A\w+(\.\w+)+\z/", r"'^o(n|ff)$'", r"'\\.'", r"/\A.{3}\z/", r"/^(?<x>a|on)$/", r"/[é']/",
    r"Regexp[/^a/]", r"/\A[^\n]*\z/",
]  # fmt: skip
# RE2 lacks these, or reads them otherwise for some texts, so kvclass may let a wrong value pass.
LOOSE_PATTERNS = [
    r"/^(?!abc)/", r"/(.)\1/", r"/\A[[:alpha:]]+\z/", r"/\A\s\z/", r"/\bé/", r"/(?x) a b c/",
    r"/\p{Alpha}/", r"/^[a-z&&[^a]]+$/", r"/^a{2}?$/", r"/o(?i)N|80/", r"/^\w++$/", r"/(?i)É/",
]  # fmt: skip


class Pairs:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.aliases = {"Site::Tree": "Variant[Integer, Array[Site::Tree]]"}
        self.is_loose = False

    def pair(self):
        """A type, a value, and whether kvclass may pass the value though it is wrong."""
        self.is_loose = False
        text, make = self.type(self.random.choice((0, 1, 1, 2, 3)))
        value = make()
        if self.random.random() < 0.25:
            value = self.spoiled(value)
        return text, value, self.is_loose

    def anything(self):
        pick = self.random.choice
        return pick(pick([TEXTS, NUMBERS, FLOATS, [True, False, None, [], {}, ["a"], {"a": 1}]]))

    def spoiled(self, value):
        pick = self.random.choice
        if isinstance(value, list) and value and self.random.random() < 0.8:
            return pick([value[1:], [*value, value[-1]], [*value[:-1], self.spoiled(value[-1])]])
        if isinstance(value, dict) and value and self.random.random() < 0.8:
            key = pick(list(value))
            rest = {name: item for name, item in value.items() if name != key}
            return pick([rest, {**value, "x": 1}, {**value, key: self.spoiled(value[key])}])
        return self.anything()

    def size(self):
        return self.random.choice([[], [], ["1"], ["2"], ["0", "2"], ["1", "3"], ["1", "default"]])

    def type(self, depth):
        """Its text, and a maker of values that are likely to fit."""
        text, make = self.nested(depth - 1) if depth else self.simple()
        if self.random.random() < 0.15:
            name = f"Site::T{len(self.aliases)}"
            self.aliases[name] = text
            return name, make
        return text, make

    def simple(self):
        pick, sample = self.random.choice, self.random.sample
        words = sample(TEXTS[1:-1], 3)
        quoted = ["'" + word.replace("\\", "\\\\").replace("'", "\\'") + "'" for word in words]
        kinds = [
            (spell("String", self.size()), TEXTS),
            ("String[Integer[1, 2]]", TEXTS),
            (spell("Integer", pick([[], ["1"], ["-1", "5"], ["default", "0xff"], ["0", "010"]])),
             NUMBERS),
            (spell("Float", pick([[], ["0.5"], ["0", "1"], ["-2.0", "1e3"]])), FLOATS),
            ("Numeric", NUMBERS + FLOATS),
            (pick(["Boolean", "Boolean", "Boolean[true]"]), [True, False]),
            (spell("Enum", quoted), words),
            (pick(["Enum[on, off]", "Enum['on', \"off\", true]"]), ["on", "ON", "off", "a"]),
            (spell("Pattern", sample(PATTERNS, pick((1, 1, 2)))), TEXTS),
            (spell("Pattern", sample(PATTERNS, 1)), TEXTS),
            (loose := spell("Pattern", sample(LOOSE_PATTERNS, 1)), TEXTS),
            (pick(["Undef", "Optional['on']", "NotUndef"]), [None, "on"]),
            (pick(["Any", "Data", "Scalar", "ScalarData", "Collection[1]", "Array", "Hash"]),
             ["a", 1, [], [1], {"a": None}]),
            (pick(["Regexp", "Timestamp", "SemVer", "Binary", "Type", "Default", "URI"]), TEXTS),
            ("Site::Tree", [1, [1, [2, []]], [[["a"]]]]),
        ]  # fmt: skip
        text, values = pick(kinds)
        self.is_loose |= text in (loose, "Collection[1]")
        return text, lambda: pick(values)

    def nested(self, depth):
        pick, some = self.random.choice, self.random.randrange
        kind = pick(["Optional", "NotUndef", "Variant", "Array", "Tuple", "Hash", "Struct"] * 2)
        parts = [self.type(depth) for _ in range(some(2, 4) if kind[0] in "VTS" else 1)]
        texts, makers = map(list, zip(*parts, strict=True))
        if kind in ("Optional", "NotUndef"):
            return spell(kind, texts), lambda: pick([None, makers[0](), makers[0]()])
        if kind == "Variant":
            return spell(kind, texts), lambda: pick(makers)()
        if kind == "Array":
            return spell(kind, texts + self.size()), lambda: [makers[0]() for _ in range(some(4))]
        if kind == "Tuple":
            return spell(kind, texts + self.size()), lambda: [make() for make in makers]
        if kind == "Hash":
            key = pick(["String", "String", "String[2]", "Enum['a', 'on']", "Integer"])
            text = spell(kind, [key, *texts, *self.size()])
            return text, lambda: {name: makers[0]() for name in KEYS[: some(4)]}
        forms = ["{}", "'{}'", "Optional['{}']", "Optional[{}]", "NotUndef['{}']"]
        members = [f"{pick(forms).format(k)} => {t}" for k, t in zip(KEYS, texts, strict=False)]
        return (
            "Struct[{ # a comment\n" + ",\n".join(members) + ",\n}]",
            lambda: {key: make() for key, make in zip(KEYS, makers, strict=False) if some(5)},
        )


def spell(name, arguments):
    return f"{name}[{', '.join(arguments)}]" if arguments else name
