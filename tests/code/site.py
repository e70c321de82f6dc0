"""A small fleet, and the code of its two environments."""

from tests.checks import group

PRODUCTION = {
    "class": {
        "profile::audit": {},
        "ntp": {
            "description": "Keeps the clock",
            "parameter": {
                "servers": {"type": "Array[String]", "default": "['pool.example.com']"},
                "port": {"type": "Stdlib::Port", "default": "123", "description": "To listen on"},
            },
        },
        "db": {
            "parameter": {
                "user": {"type": "String"},
                "password": {"type": "Sensitive[String[8]]", "default": "Sensitive('changeme')"},
                "token": {"type": "Variant[String, Sensitive[String]]", "default": "$db::user"},
            }
        },
    },
    "alias": {"Stdlib::Port": "Integer[0, 65535]"},
}
STAGING = {"class": {"ntp": {"parameter": {"port": {"type": "String", "default": "'123'"}}}}}
FLEET = [
    group("base", **{"class": ["ntp"]}),
    group("web", parent="base", class_parameter={"ntp": {"port": 123}}),
    group("trial", environment="staging"),
    {"node_id": "web1", "parent": "web"},
    {"node_id": "web2", "parent": "web"},
    {"node_id": "db1", "parent": "base"},
    {"node_id": "try1", "parent": "trial"},
]


def load(gateway):
    gateway.load(*FLEET)
    gateway.put("/environment/production", PRODUCTION).ok()
    gateway.put("/environment/staging", STAGING).ok()
    return gateway


def refusal(reply):
    assert (reply.status, reply.json().get("code")) == (422, "breaks-code"), reply.text
    return reply.json()


def give(gateway, node, name, query=(), **parameters):
    return gateway.patch(f"/node/{node}", {"class_parameter": {name: parameters}}, **dict(query))
