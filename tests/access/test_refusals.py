import pytest


@pytest.mark.parametrize(
    ("who", "method", "path", "scope"),
    [
        ("read", "GET", "/token", "admin"),
        ("read", "DELETE", "/node/db1", "node:db1 or plan for a dry run"),
        ("class", "GET", "/enc/db1", "enc, host:db1, node:db1 or read"),
        ("enc", "GET", "/enc/db1?at=1", "read"),
        ("enc", "GET", "/class/nginx", "read or class:nginx"),
        ("read", "POST", "/work/claim", "worker or worker:QUEUE"),
    ],
)
def test_a_refusal_names_the_scope_that_would_do(office, who, method, path, scope):
    reply = office[who].request(method, path)
    assert reply.status == 403
    assert f'it needs the scope {scope}"' in reply.text
