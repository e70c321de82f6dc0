from kvclass.pe.groups import ROOT_ID

API = "/classifier-api/v1"
DEBIAN = {"os": {"family": "Debian"}}
IS_DEBIAN = ["=", ["fact", "os", "family"], "Debian"]
ANYONE = ["~", "name", "."]
ROOT = {
    "id": ROOT_ID,
    "name": "All Nodes",
    "parent": ROOT_ID,
    "rule": ["and", ["~", "name", ".*"]],
    "classes": {},
}


def uid(number):
    return f"{number:08}-0000-4000-8000-00000000000a"


def group(number, **fields):
    plain = {"id": uid(number), "name": f"Group {number}", "parent": ROOT_ID, "classes": {}}
    return plain | fields


def url(number):
    return f"{API}/groups/{uid(number)}"


def put(gateway, number, **fields):
    return gateway.put(url(number), group(number, **fields)).ok()


def classify(gateway, name, **body):
    return gateway.post(f"{API}/classified/nodes/{name}", body).ok()


def refusal(reply):
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.json().keys() == {"kind", "msg", "details"}
    return reply.status, reply.json()["kind"]
