import json
import random
import shutil
import subprocess

import pytest
import yaml
from hypothesis import given

from kvclass.formats.reading import parse
from kvclass.formats.yaml_text import dump
from tests.formats.examples import HARD_VALUES, exact, json_values, repeatable

HARD_KEYS = [
    *(value for value in HARD_VALUES if isinstance(value, str)),
    *("y", "N", "Off", "_", "_1", "e3", "inf", "NaN", "a.b", "role::web", "a:", "-", "---", "?"),
    *("k" * 300, "k" * 1025, "日" * 298, "日" * 1025, "\U0001f600" * 200),
]
EVERY_CHARACTER = "".join(chr(c) for c in range(0x10100) if not 0xD800 <= c <= 0xDFFF)
DOCUMENTS = [
    *HARD_VALUES,
    HARD_VALUES,
    {f"v{index}": value for index, value in enumerate(HARD_VALUES)},
    {key: {"a": 1} for key in HARD_KEYS},
    [[{key: [key], "next": {key: key}}] for key in HARD_KEYS],
    [5e-324, 1.7976931348623157e308, -0.0, -1e22, 1e16, 1.5e-7, 2**64 - 1, -(2**63)],
    {"all": EVERY_CHARACTER},
]

PSYCH = """
require "yaml"; require "json"
texts = JSON.parse(STDIN.read)
puts JSON.generate(texts.map { |text| YAML.safe_load(text, permitted_classes: [Symbol]) })
"""


def test_output_is_block_style_with_quoted_text():
    document = {"classes": {"role::web": {}}, "on": [{"a": "é", "b": [1e22, None]}, [True], []]}
    assert dump(document).splitlines() == [
        "classes:",
        "  role::web: {}",
        '"on":',
        '  - a: "é"',
        "    b:",
        "      - 1.0e+22",
        "      - null",
        "  - - true",
        "  - []",
    ]


def test_pyyaml_and_our_reader_read_back_exactly(either_parser):
    for document in DOCUMENTS:
        text = dump(document)
        assert exact(yaml.safe_load(text)) == exact(document)
        value, warnings = parse(text.encode())
        assert (exact(value), warnings) == (exact(document), [])


@pytest.mark.skipif(not shutil.which("ruby"), reason="Ruby is not installed")
def test_psych_reads_back_exactly():
    chance = random.Random(1)
    words = ("".join(chance.choices("aeEnNoy_01.-:x", k=chance.randint(1, 5))) for _ in range(5000))
    documents = [*DOCUMENTS, {word: word for word in words}]
    ruby = subprocess.run(
        ["ruby", "-E", "UTF-8", "-e", PSYCH],
        input=json.dumps([dump(document) for document in documents]).encode(),
        capture_output=True,
        check=True,
        timeout=60,
    )
    for read, document in zip(json.loads(ruby.stdout), documents, strict=True):
        assert exact(read) == exact(document)


@repeatable
@given(json_values)
def test_any_value_round_trips(value):
    text = dump(value)
    assert exact(parse(text.encode()).value) == exact(value)
    assert exact(yaml.safe_load(text)) == exact(value)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), b"bytes", {1, 2}])
def test_what_is_not_json_is_not_written(value):
    with pytest.raises((ValueError, TypeError), match="not a JSON"):
        dump({"a": value})
