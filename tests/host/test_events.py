import pytest

from kvclass.host.events import Event, parse_events


def parsed(text):
    return list(parse_events(text.splitlines(keepends=True)))


def test_heartbeats_are_skipped_and_the_id_carries_over():
    text = b": hi\n\nid: 1-a\r\nevent: ready\r\ndata: {}\r\n\r\ndata:[1,\ndata: 2]\n\n"
    assert parsed(text) == [Event("1-a", "ready", {}), Event("1-a", "message", [1, 2])]


def test_an_event_cut_short_is_not_given():
    assert parsed(b"id: 2-b\nevent: change\ndata: {}\n") == []


def test_data_that_is_not_json_is_refused():
    with pytest.raises(ValueError, match="Expecting value"):
        parsed(b"data: <html>\n\n")
