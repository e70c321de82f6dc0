"""The type checker, held to real Puppet."""

import os
import re
import time

import pytest

from kvclass.code.environment import Verdict, read_code
from kvclass.code.reading import read_environment
from kvclass.code.types import fits
from tests.code.pairs import Pairs
from tests.code.support import compile_each, write_files
from tests.support import require_program

PAIRS = 2400
SENSITIVE = [
    ("Sensitive[String]", "a"),
    ("Sensitive[String]", 1),
    ("Sensitive", [1]),
    ("Optional[Sensitive[String[2]]]", "ab"),
    ("Optional[Sensitive[String[2]]]", "a"),
    ("Variant[String, Sensitive[String]]", "a"),
    ("Variant[Integer, Sensitive[String]]", "a"),
    ("Array[Sensitive[String]]", ["a"]),
]


def test_the_checker_agrees_with_puppet(tmp_path):
    require_program("puppet")
    maker = Pairs(int(os.environ.get("KVCLASS_TEST_SEED", 14)))
    pairs = [(*pair, False) for pair in SENSITIVE]
    while len(pairs) < PAIRS:
        text, value, is_loose = maker.pair()
        # A parameter's null means "not given", so null is tried inside a list.
        pairs.append(
            (f"Array[{text}]", [None], is_loose) if value is None else (text, value, is_loose)
        )
    files = {
        f"site/manifests/c{number}.pp": f"class site::c{number} ({text} $it) {{}}"
        for number, (text, _, _) in enumerate(pairs)
    }
    for name, text in maker.aliases.items():
        files[f"site/types/{name[6:].lower()}.pp"] = f"type {name} = {text}"
    modules = write_files(tmp_path / "modules", files)

    code = read_code(read_environment(tmp_path, "probe", "").document)
    verdicts, declarations = [], []
    for number, (_, value, _) in enumerate(pairs):
        verdicts.append(code.judge(code.find(f"site::c{number}"), "it", value))
        is_wrapped = verdicts[-1] is Verdict.FITS_AS_SENSITIVE
        declarations.append(
            [f"site::c{number}", {"it": {"sensitive!": value} if is_wrapped else value}]
        )
    errors = compile_each(modules, declarations)

    # Puppet 7 trips over a bare NotUndef while it words a mismatch.
    mismatch = re.compile("parameter 'it'|undefined method .normalize")
    assert [error for error in errors if error and not mismatch.search(error)] == []
    assert PAIRS / 4 < errors.count(None) < PAIRS * 3 / 4
    outcomes = list(zip(pairs, verdicts, errors, strict=True))
    refused_wrongly = [
        pair for pair, ours, error in outcomes if ours is Verdict.WRONG_TYPE and not error
    ]
    assert not refused_wrongly, "\n".join(map(repr, refused_wrongly))
    missed = [pair for pair, ours, error in outcomes if ours is not Verdict.WRONG_TYPE and error]
    assert [pair for pair in missed if not pair[2]] == []
    assert verdicts[: len(SENSITIVE)].count(Verdict.FITS_AS_SENSITIVE) == 4


@pytest.mark.parametrize(
    "text", ["No::Such", "Array[", "Integer[$least]", "", "Init[Integer]", "Loop", "Array[" * 5000]
)
def test_an_unknown_type_accepts_anything(text):
    assert fits(text, "a", {"loop": "Variant[Loop, Integer]"})


def test_case_is_folded_as_ruby_folds_it():
    assert fits(r"Pattern[/(?i)\Astrasse\z/]", "Straße", {})
    assert not fits(r"Pattern[/(?i)\Astrasse\z/]", "Allée", {})


def test_no_type_takes_long():
    nested = "a"
    for _ in range(32):
        nested = [nested]
    started = time.process_time()
    assert not fits("T", nested, {"t": "Variant[Array[T], Array[T, 1], Tuple[T]]"})
    assert not fits(r"Pattern[/\A(a+)+\z/]", "a" * 10_000 + "!", {})
    assert time.process_time() - started < 2
