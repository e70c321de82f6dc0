import json
import random

import pytest
import yaml
from hypothesis import given

from kvclass.errors import KvclassError, Malformed, OverLimit, TooLarge
from kvclass.formats.documents import TEXT_KEYS
from kvclass.formats.reading import parse
from kvclass.formats.source import MAX_DEPTH
from kvclass.formats.yaml_typing import MAX_WARNINGS
from kvclass.model import limits, values
from tests.formats.examples import HARD_VALUES, exact, json_values, repeatable

JSON = "application/json; charset=utf-8"
FORM = "application/x-www-form-urlencoded"


def read(text, **options):
    return parse(text.encode(), **options)


def bomb(levels):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    return "\n".join(["a0: &a0 []", *lines])


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_hard_values_come_back(write, either_parser):
    for value in HARD_VALUES:
        for document in (value, {"key": value}, [value]):
            assert exact(read(write(document)).value) == exact(document)


@repeatable
@given(json_values)
def test_any_json_comes_back_whatever_the_media_type(value):
    for text in (json.dumps(value), json.dumps(value, ensure_ascii=False, indent="\t")):
        for media_type in (JSON, FORM, "application/yaml"):
            parsed = read(text, media_type=media_type)
            assert (exact(parsed.value), parsed.warnings) == (exact(value), [])


@pytest.mark.parametrize(
    "text",
    [
        *("52:54:00:21:43:05", "12:30", "0750", "08", "2031-04-09", "2024-01-02T03:04:05Z"),
        *("oN", "tRue", "nULL", "y", "n", "10.0.0.1", "1.2.3", "::1", "=", "<<", "1٢", "NaN"),
    ],
)
def test_plain_text_stays_text(text, either_parser):
    assert read(f"key: {text}") == ({"key": text}, [])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("0", 0), ("-12", -12), ("1.5", 1.5), ("1.0", 1.0), ("1e+22", 1e22), ("1.0e+22", 1e22)],
        *[("true", True), ("FALSE", False), ("~", None), ("", None), ("Null", None)],
        *[("'1'", "1"), ("!!str 1", "1"), ("! no", "no"), ("|\n  1", "1"), ("!!float 1.10", 1.1)],
        *[("!!int '3'", 3), ("!!bool no", False), ("!!null ''", None), ("!!seq []", [])],
    ],
)
def test_scalars_that_leave_no_doubt(text, value, either_parser):
    parsed = read(f"key: {text}")
    assert (exact(parsed.value), parsed.warnings) == (exact({"key": value}), [])


@pytest.mark.parametrize(
    ("text", "value"),
    [("no", False), ("Yes", True), ("ON", True), ("off", False)]
    + [(text, text) for text in ("1.10", "1e3", "1e999", ".5", "+1", "-0", "0x1F", "1_000")],
)
def test_doubtful_scalars_earn_a_warning_that_names_the_key(text, value):
    document, [warning] = read(f"attribute:\n  list: [a, {text}]")
    assert exact(document) == exact({"attribute": {"list": ["a", value]}})
    assert warning.startswith(f"attribute.list[1]: {text} was ")


def test_a_missing_space_after_a_colon_is_refused():
    with pytest.raises(Malformed, match="'port:22' has no value; put a space"):
        read("attribute: {port:22}")
    with pytest.raises(Malformed, match=r"line 2.*no-break space"):
        read("os:\n  family:\xa0Debian")
    assert read("{role::web: , eth0:1: null}") == ({"role::web": None, "eth0:1": None}, [])


def test_warnings_are_bounded():
    warnings = read("- no\n" * (MAX_WARNINGS + 7)).warnings
    assert len(warnings) == MAX_WARNINGS + 1
    assert warnings[-1].startswith("7 more")


def test_keys_are_text():
    parsed = read("{2031-05-01: a, 1: b, 1.0: c, no: d, null: e, '<<': f}")
    assert list(parsed.value) == ["2031-05-01", "1", "1.0", "no", "null", "<<"]
    assert parsed.warnings == []


def test_names_are_text_even_through_aliases_and_merges():
    text = """
    - {node_id: 417, attribute: {class: &names [1, true]}, class: *names, environment: ~}
    - {<<: {environment: no}, parent: 1.10, priority: 3}
    """
    value, warnings = read(text, text_keys=TEXT_KEYS)
    assert exact(value[0]) == exact(
        {
            "node_id": "417",
            "attribute": {"class": [1, True]},
            "class": ["1", "true"],
            "environment": None,
        }
    )
    assert value[1] == {"environment": "no", "parent": "1.10", "priority": 3}
    assert warnings == []


def test_json_keeps_its_own_types_under_text_keys():
    assert read('{"environment": false}', text_keys=TEXT_KEYS).value["environment"] is False


def test_merges_agree_with_pyyaml(either_parser):
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {z: 3, <<: [*a, *b]}\nd: {<<: *a, x: 4}"
    assert exact(read(text).value) == exact(yaml.safe_load(text))


def test_an_alias_is_a_copy():
    value = read("a: &a {list: [1]}\nb: *a\nc: {<<: *a}").value
    value["a"]["list"].append(2)
    assert value["b"] == value["c"] == {"list": [1]}


def test_a_bare_number_is_json_only_when_it_is_said_to_be():
    value, [warning] = read("1.10\n", media_type=FORM)
    assert value == "1.10" and "1.10" in warning
    assert read("1.10", media_type=JSON) == (1.1, [])
    assert read("1.5") == (1.5, [])
    assert exact(read("1e3").value) == "1000.0"
    assert read("0644", media_type=JSON) == ("0644", [])
    assert read("Infinity pool") == ("Infinity pool", [])


def test_broken_json_is_reported_as_json():
    with pytest.raises(Malformed, match="line 1, column 6: invalid JSON"):
        read('["a" "b"]', media_type=JSON)
    with pytest.raises(Malformed, match="invalid YAML"):
        read('["a" "b"]', media_type=FORM)


def test_broken_json_that_is_yaml_earns_a_warning():
    value, [warning] = read('{"a": [1 2]}', media_type=FORM)
    assert value == {"a": ["1 2"]} and "read as YAML" in warning
    assert read("a: 1", media_type=JSON) == ({"a": 1}, [])


@pytest.mark.parametrize(
    ("text", "kind", "line", "cause"),
    [
        ('{"a": {"b": 1},\n"a": 2}', Malformed, 2, "duplicate key 'a'"),
        ('{"a":1,"\\u0061":"\\u003a"}', Malformed, 1, "duplicate key 'a'"),
        ('{"a":\nNaN}', Malformed, 2, "NaN is not a JSON number"),
        ("[-Infinity]", Malformed, 1, "-Infinity is not"),
        ("[1e999]", OverLimit, 1, "64-bit float"),
        (f"[\n{2**64}]", OverLimit, 2, "64 bits"),
        (f'{{"a":{-(2**63) - 1}}}', OverLimit, 1, "64 bits"),
        pytest.param(f"[{'9' * 5000}]", OverLimit, 1, "64 bits", id="long JSON integer"),
        ('["\\ud800"]', Malformed, 1, "surrogate"),
        ('{"a": [1,\n2', Malformed, 2, "invalid JSON: the text ends too soon"),
        ("a: 1\nb: 2\n'a': 3", Malformed, 3, "duplicate key 'a'"),
        ("<<: {}\n<<: {}", Malformed, 2, "duplicate key '<<'"),
        ("<<: [1]", Malformed, 1, "takes a mapping"),
        (f"a: {2**64}", OverLimit, 1, "64 bits"),
        pytest.param(f"a: {'9' * 5000}", OverLimit, 1, "64 bits", id="long YAML integer"),
        ("a: &a [*a]", Malformed, 1, "recursive"),
        ("a: *b", Malformed, 1, "has no anchor"),
        ("a:\n  !!python/object/apply:len [[]]", Malformed, 2, "tag '!!python"),
        ("a: !vault x", Malformed, 1, "tag '!vault'"),
        ("a: !!int 0644", Malformed, 1, "cannot be read as !!int"),
        ("a: {{ name }}", Malformed, 1, "quote a value"),
        ("a:\n\tb: 1", Malformed, 2, "not tabs"),
        ("```yaml\na: 1\n```", Malformed, 1, "Markdown fence"),
        ("a:\xa01\nb: 2", Malformed, 2, "no-break space"),
        ("a:\n\xa0\xa0b: 2", Malformed, 2, "no-break space"),
        ("é: 1\nb: \x1b", Malformed, 2, "U+001B"),
        ('a: "\\ud800"', Malformed, 1, "invalid YAML"),
        ("a: 1\n---\nb: 2", Malformed, 3, "second YAML document"),
        *((text, Malformed, 1, "empty") for text in ("", " \t\n", "# note", "---\n", "\ufeff")),
    ],
)
def test_refusals_name_the_line_and_cause(text, kind, line, cause, either_parser):
    with pytest.raises(kind) as refusal:
        read(text)
    assert cause in refusal.value.detail
    assert refusal.value.extra["line"] == line


def test_text_that_resembles_a_mistake_is_kept():
    document = {"a": f"x {2**70} NaN", "b": {"a": "\\u003a"}, "c": [2**64 - 1, -(2**63), 1e30]}
    assert exact(read(json.dumps(document)).value) == exact(document)


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 300, 100_000])
@pytest.mark.parametrize(
    ("opening", "closing"), [("[", "]"), ('{"a":', "}"), ("{a: ", "}"), ("- ", "")]
)
def test_deep_nesting_is_refused(depth, opening, closing):
    with pytest.raises(OverLimit, match="limit of 32"):
        read(opening * depth + "1" + closing * depth)


def test_nesting_through_aliases_is_refused():
    chain = [f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 300)]
    with pytest.raises(OverLimit, match="limit of 32"):
        read("\n".join(["a0: &a0 []", *chain]))


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_the_deepest_value_fits_in_a_batch(write):
    value = 1
    for _ in range(limits.VALUE_NESTING):
        value = [value]
    batch = [{"class_parameter": {"ntp": {"deep": value}}}]
    assert read(write(batch)).value == batch


def test_size_is_limited_before_and_after_aliases_expand():
    assert len(read(bomb(5)).value) == 5
    with pytest.raises(TooLarge, match=r"aliases expand .* 1 MiB"):
        read(bomb(30))
    merges = [f"m{n}: &m{n} {{<<: [*m{n - 1}, *m{n - 1}]}}" for n in range(1, 60)]
    with pytest.raises(TooLarge, match="aliases expand"):
        read("\n".join(["m0: &m0 {a: 1}", *merges]))
    with pytest.raises(TooLarge, match="5 bytes"):
        read("[1, 2]", max_bytes=5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("text", ['{\r\n"a": "é\\n"\r\n}\r\n', "a: |\r\n  é\r\n"])
def test_byte_order_marks_and_crlf(encoding, text):
    assert parse(f"\ufeff{text}".encode(encoding)) == ({"a": "é\n"}, [])


def test_other_encodings_are_refused():
    with pytest.raises(Malformed, match="line 2, column 7: the byte 0xE9 is not valid UTF-8"):
        parse("a: 1\nb: café\n".encode("latin-1"))
    with pytest.raises(Malformed, match="line 2, column 1: the byte 0xE9"):
        parse(b"\xef\xbb\xbfa: 1\n\xe9")
    with pytest.raises(Malformed, match="line 1, column 4: the byte 0x31 is not valid UTF-16"):
        parse("a: 1".encode("utf-16")[:-1])
    with pytest.raises(Malformed, match="NUL"):
        parse(b"a: 1\0")


def test_utf_16_needs_no_mark():
    assert parse("a: 1".encode("utf-16-le")) == ({"a": 1}, [])


@pytest.mark.parametrize("text", ["abc #123", "22 #1", "&abc def", "! x", "one\ntwo"])
def test_a_lone_value_is_never_cut_short(text):
    with pytest.raises(Malformed, match="send it as a JSON string"):
        parse(text.encode())


@pytest.mark.parametrize("text", ["a#1\n", "--- a#1\n...\n", "'a#1' # why", "|-\n  a#1\n"])
def test_a_lone_value_in_yaml(text):
    assert parse(text.encode()).value == "a#1"


def test_mangled_input_is_read_or_refused(either_parser):
    samples = [
        b'{"a": [1, 2.5e3, null, {"b": "c\\u00e9"}], "d": 9223372036854775807}',
        b'a: &x {b: [1.10, no], c: "\\U0001F600"}\nd:\n  <<: *x\n  e: |\n    t\n  ? f\n  : !!int 1',
    ]
    debris = b"{}[]:,\"'\\&*!%<>|#-?@ \t\n\r09eE.\x00\x80\xff"
    chance = random.Random(2)
    outcomes = set()
    for _ in range(3000):
        data = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 3)] = chance.choices(debris, k=chance.randint(0, 3))
        try:
            value = parse(bytes(data), media_type=chance.choice([JSON, FORM])).value
        except KvclassError as refusal:
            assert refusal.extra["line"] >= 1, data
            outcomes.add("refused")
        else:
            values.check(value, repr(data))
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
