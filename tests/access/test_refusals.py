import pytest


@pytest.mark.parametrize(
    ("who", "method", "path", "scope"),
    [
        ("read", "GET", "/token", "admin"),
        ("read", "DELETE", "/node/db1", "node:db1 or plan for a dry run"),
        ("class", "GET", "/enc/db1", "enc, host:db1, node:db1 or read"),
        ("enc", "GET", "/enc/db1?at=1", "read"),
        ("enc", "GET", "/class/nginx", "read or class:nginx"),
        ("class", "GET", "/watch?node=db1", "enc, host:db1, node:db1 or read"),
        ("class", "GET", "/watch", "enc or read"),
        ("enc", "GET", "/watch?q=class:a+class:b", "class:a with class:b or read"),
        ("enc", "GET", "/history?class=nginx", "class:nginx or read"),
        ("enc", "GET", "/history?node=db1", "node:db1 or read"),
        ("enc", "GET", "/search?q=class:nginx&view=names", "class:nginx or read"),
        ("enc", "GET", "/search?q=port:80&view=names", "read"),
        ("enc", "GET", "/search?q=(&view=names", "read"),
        ("read", "POST", "/work/claim", "worker or worker:QUEUE"),
    ],
)
def test_a_refusal_names_the_scope_that_would_do(office, who, method, path, scope):
    reply = office[who].request(method, path)
    assert reply.status == 403
    assert f'it needs the scope {scope}"' in reply.text
