import pytest

from kvclass.errors import Invalid, OverLimit
from kvclass.web.routes.jobs.bodies import Claim, WorkReport


def test_one_item_or_null_stands_for_a_list():
    assert Claim.read({"worker": "w", "queue": "dns"}).queues == ["dns"]
    assert Claim.read({"worker": "w", "queue": None}).queues == []


def test_yaml_keeps_names_as_text():
    assert Claim.text_keys() == ["worker", "queue"]


@pytest.mark.parametrize(
    ("body", "given", "cause"),
    [
        (Claim, [], "a claim must be a mapping"),
        (Claim, {}, "a claim needs `worker`"),
        (Claim, {"worker": "w", "cuont": 1}, "unknown key 'cuont' in a claim; did you mean"),
        (Claim, {"worker": "w", "count": True}, "count must be a whole number from 1 up"),
        (Claim, {"worker": "w", "wait": float("nan")}, "wait must be a number from 0 up"),
        (Claim, {"worker": "w", "local": "yes"}, "local must be true or false, not 'yes'"),
        (Claim, {"worker": "w", "queue": [1]}, "queue must be a list in which each item is text"),
        (WorkReport, {"worker": "w", "report": {"status": "OK"}}, "one of FAILED, PASSED"),
    ],
)
def test_a_refusal_names_the_field(body, given, cause):
    with pytest.raises(Invalid, match=cause):
        body.read(given)


def test_a_long_list_is_over_the_limit():
    with pytest.raises(OverLimit, match="queue is over the limit"):
        Claim.read({"worker": "w", "queue": ["dns"] * 10_001})
