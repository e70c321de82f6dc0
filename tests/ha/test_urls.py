import pytest

from kvclass.errors import Invalid
from kvclass.server import redis_url
from kvclass.store import location
from kvclass.store.connection import Address, Link


def test_a_sentinel_url_keeps_the_two_logins_apart():
    url = "rediss+sentinel://me:s3cret%2F@a:1,[::1]:2,b/my%20fleet/4?sentinel_password=0ther%26"
    found = location.parse(redis_url.check(url))
    assert found.seeds == (("a", 1), ("::1", 2), ("b", 26379))
    assert found.name == "my fleet"
    assert found.primary_url(found.seeds[1]) == "rediss://me:s3cret%2F@[::1]:2/4?"
    assert found.seed_url(found.seeds[0]) == "rediss://:0ther%26@a:1?"
    assert redis_url.without_secrets(url) == "rediss+sentinel://a:1,[::1]:2,b/my%20fleet/4"
    assert "s3cret" not in repr(found)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis+sentinel://:s3cret@a:1", "/NAME"),
        ("redis+sentinel://:s3cret@a:1/name/one", "/NAME"),
        ("redis+sentinel://:s3cret/x@a:1/name", "percent-encoded"),
        ("redis+sentinel://me:s3cret?x@a:1/name", "percent-encoded"),
        ("redis+sentinel://a:1/name?sentinel_password=s3cret#x", "percent-encoded"),
        ("redis+sentinel://a:1/name?sentinel_password=x&s3cret", "percent-encoded"),
        ("redis+sentinel://:x[s3cret]x@a:1/name", "percent-encoded"),
        ("redis+sentinel://:s3cret\uff0fx@a:1/name", "percent-encoded"),
        ("redis+cluster://:x[s3cret]x@a:1", "percent-encoded"),
        ("redis+cluster://:s3cret@a:1,,b:2", "HOST:PORT,HOST:PORT"),
        ("redis+cluster://:s3cret@a:port", "HOST:PORT,HOST:PORT"),
        ("redis+cluster://:s3cret@a:1/2", "HOST:PORT,HOST:PORT"),
        ("redis+cluster://:s3cret@a:1?sentinel_password=s3cret", "option 'sentinel_password'"),
        ("redis+cluster://:s3cret@a:1?ssl_ca_certs=ca.pem", "must start with rediss"),
        (
            "rediss+cluster://:s3cret@a:1?ssl_ca_certs=missing.pem",
            "missing.pem, which is not a file",
        ),
        ("redis://:s3cret@a:1?colour=red", "option 'colour'"),
        ("redis://a:1?password=x&s3cret=x", "percent-encoded"),
        ("redis://a:1?password=x&s3cret", "percent-encoded"),
        ("unix:///a?password=x&ssl_s3cret=x", "percent-encoded"),
        ("rediss://a:1?password=x&ssl_certfile=s3cret", "percent-encoded"),
        ("redis+sentinel://a:1/name?sentinel_password=x&s3cret=x", "percent-encoded"),
        ("redis://:s3cret@a:1?decode_responses=true", "decode_responses"),
        ("redis+sentinel://:s3cret@a:1/name?decode_responses=1", "decode_responses"),
        ("redis+sentinels://:s3cret@a:1/name", "redis+sentinel://"),
    ],
)
def test_a_bad_url_is_refused_before_any_connection_and_without_its_password(url, cause):
    with pytest.raises(Invalid) as refusal:
        Link(Address(redis_url.check(url)))
    assert cause in str(refusal.value)
    assert "s3cret" not in str(refusal.value)
