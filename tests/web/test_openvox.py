"""OpenVox's `openvox-enc`, by its wire format."""

import base64
import contextlib
import itertools
import json
import re
import subprocess

import pytest
import yaml

from kvclass.render.openvox import changes
from tests.checks import group
from tests.support import HARD_VALUES, NO_BODY, ROOT, RedisServer, exact, require_program
from tests.tls import Pki, TlsGateway

ACCEPT = {"Accept": "application/json, application/yaml, text/yaml"}
PE_PATH = "/classifier-api/v1/classified/nodes/{certname}"
PATHS = ("/node/{certname}", "/enc/{certname}", "/v1/classify/{certname}", PE_PATH)
REQUESTS = [
    {"path": path, "method": method, "body": body}
    for path in PATHS
    for method, body in (("GET", ""), ("POST", ""), ("POST", "certname"), ("POST", "facts"))
]
PARSERS = {"json": json.loads, "yaml": yaml.safe_load}
RESOURCES = [
    yaml.safe_load(text)
    for text in re.findall("```yaml\n(.*?)```", (ROOT / "docs/openvox.md").read_text(), re.S)
]
DOCUMENTED = [it["spec"] for it in RESOURCES if it["kind"] == "NodeClassifier"]
FACT_FOLDER = "/opt/puppetlabs/server/data/puppetserver/yaml/facts"  # Built into the client.
# Puppet Server's own start, as far as settings go; then it saves facts, as for a catalog.
SAVE_FACTS = """
require "puppet"
Puppet.settings.preferred_run_mode = :server
Puppet.initialize_settings(ARGV)
defaults = Puppet::Settings.app_defaults_for_run_mode(Puppet::Util::RunMode[:server])
Puppet.settings.initialize_app_defaults(defaults.merge(name: "server", facts_terminus: "json"))
FileUtils.mkdir_p(Puppet[:yamldir])  # The server makes it too, in a step that may run Facter.
Puppet::Node::Facts.indirection.save(Puppet::Node::Facts.new("web1", "role" => "db"))
"""
FLEET = (
    group("base", class_parameter={"ntp": {"burst": True}}, **{"class": ["ntp", "ldap-auth"]}),
    group("el", match="fact.os.family:RedHat", **{"class": ["yum"]}),
)
FACTS = {"os": {"family": "RedHat"}}
_numbers = itertools.count()


def ask(gateway, request, name, headers=None, facts=FACTS):
    bodies = {"certname": {"certname": name}, "facts": {"certname": name, "facts": facts}}
    body = bodies.get(request.get("body"), NO_BODY)
    typed = {} if body is NO_BODY else {"Content-Type": "application/json"}
    path = request["path"].format(certname=name)
    sent = {**ACCEPT, **typed, **(headers or {})}
    return gateway.request(request["method"], path, body, headers=sent)


def classification(reply, parser="yaml"):
    """The part of a reply that the client passes on to Puppet."""
    assert reply.status == 200, reply.text
    document = PARSERS[parser](reply.text)
    return {
        key: document[key] for key in ("classes", "parameters", "environment") & document.keys()
    }


def credential(kind, token):
    basic = base64.b64encode(f"openvox:{token}".encode()).decode()
    return {
        "bearer": {"Authorization": f"Bearer {token}"},
        "token": {"X-Authentication": token},
        "basic": {"Authorization": f"Basic {basic}"},
    }[kind]


def new_host(gateway, **keys):
    name = f"web{next(_numbers)}.example.com"
    gateway.put(f"/node/{name}", {"parent": "base", **keys}).ok()
    return name


def expected(request):
    by_rule = {"yum": {}} if request.get("body") == "facts" else {}
    return {
        "classes": {"ntp": {"burst": True}, **by_rule},
        "parameters": {"kvclass_tags": ["ldap-auth"]},
    }


def label(request):
    return " ".join(request.values())


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    """A gateway over TLS, and for each kind of credential a good and a bad client with headers."""
    pki = Pki(tmp_path_factory.mktemp("pki"))
    with (
        contextlib.closing(RedisServer()) as server,
        contextlib.closing(
            TlsGateway(pki, "--redis", server.url, "--cert-scope", "puppet=enc")
        ) as gateway,
    ):
        gateway.load(*FLEET)
        token = gateway.post("/token", {"name": "openvox", "scope": ["enc"]}).ok()["token"]
        plain = gateway.holding(None)
        clients = {
            kind: [(plain, credential(kind, secret)) for secret in (token, "wrong")]
            for kind in ("bearer", "token", "basic")
        }
        clients["mtls"] = [(gateway.holding(pki.issue(name)), {}) for name in ("puppet", "other")]
        yield gateway, clients


@pytest.mark.parametrize("kind", ["bearer", "token", "basic", "mtls"])
@pytest.mark.parametrize("asked", REQUESTS, ids=label)
def test_every_request_with_every_credential(closed, asked, kind):
    gateway, clients = closed
    (client, headers), (stranger, wrong) = clients[kind]
    name = new_host(gateway)
    assert ask(stranger, asked, name, wrong).status == (403 if kind == "mtls" else 401)
    reply = ask(client, asked, name, headers)
    assert classification(reply, "yaml") == classification(reply, "json") == expected(asked)


@pytest.mark.parametrize("spec", DOCUMENTED, ids=lambda spec: label(spec["request"]))
def test_the_documented_resources_work(closed, gateway, spec):
    owner, client, headers = gateway, gateway, {}
    if "auth" in spec:
        (kind,) = spec["auth"]
        owner, (client, headers) = closed[0], closed[1][kind][0]
        assert kind != "token" or spec["auth"][kind]["header"] in headers
    else:
        gateway.load(*FLEET)
    reply = ask(client, spec["request"], new_host(owner), headers)
    assert classification(reply, spec["response"]["format"]) == expected(spec["request"])


@pytest.mark.parametrize("asked", REQUESTS, ids=label)
def test_an_unknown_host_is_a_404_and_an_environment_is_passed_on(gateway, asked):
    assert ask(gateway, asked, "stranger").status == 404
    gateway.load(*FLEET)
    name = new_host(gateway, environment="staging")
    assert classification(ask(gateway, asked, name)) == expected(asked) | {"environment": "staging"}


@pytest.mark.parametrize("path", PATHS)
def test_values_read_the_same_as_json_and_as_yaml(gateway, path):
    values = [*HARD_VALUES, 1.5e6, -1.5e-300, "\ufeff\uffff\x00\x9f", "a/b", {"k" * 1022: 1}]
    values.append({text: 1 for text in HARD_VALUES if isinstance(text, str) and not changes(text)})
    values = [value for value in values if not changes(value)]
    assert len(values) > len(HARD_VALUES) / 2
    gateway.load({"node_id": "h", "attribute": {"v": values}})
    reply = ask(gateway, {"method": "POST", "path": path}, "h")
    for parser in PARSERS:
        assert exact(classification(reply, parser)["parameters"]["v"]) == exact(values)


def test_a_key_too_long_for_both_formats_is_sent_as_yaml(gateway):
    value = {"k" * 1023: 1}
    gateway.load({"node_id": "h", "attribute": {"v": value}})
    assert classification(ask(gateway, REQUESTS[0], "h"))["parameters"] == {
        "v": value,
        "kvclass_tags": [],
    }
    forced = gateway.get("/enc/h", format="json", headers=ACCEPT)
    assert classification(forced, "json")["parameters"] == {"v": value, "kvclass_tags": []}


@pytest.mark.parametrize("path", PATHS)
def test_relayed_facts_are_not_trusted_and_empty_ones_change_nothing(gateway, path):
    gateway.load(*FLEET, group("db", match="trusted.extensions.pp_role:db", **{"class": ["keys"]}))
    name, asked = new_host(gateway), {"method": "POST", "path": path, "body": "facts"}
    for facts in ({**FACTS, "trusted": {"extensions": {"pp_role": "db"}}}, {}):
        assert classification(ask(gateway, asked, name, facts=facts)) == expected(asked)


def test_the_documented_settings_put_facts_where_the_client_reads_them(tmp_path):
    require_program("puppet")
    (config,) = [it["spec"] for it in RESOURCES if it["kind"] == "Config"]
    settings = config["puppet"]["extraConfig"]["server"]
    lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
    (tmp_path / "puppet.conf").write_text("[server]\n" + lines.replace("= /", f"= {tmp_path}/"))
    options = ["--confdir", tmp_path, "--vardir", tmp_path / "run/puppetserver"]
    subprocess.run([require_program("ruby"), "-e", SAVE_FACTS, "--", *options], check=True)
    saved = (tmp_path / FACT_FOLDER.lstrip("/") / "web1.yaml").read_text()
    assert yaml.load(saved, yaml.BaseLoader)["values"] == {"role": "db"}


@pytest.mark.parametrize("path", PATHS)
def test_a_value_that_the_client_would_change_fails_its_lookup(gateway, path):
    gateway.load(
        {"node_id": "h", "class": ["web"], "class_parameter": {"web": {"ports": "80,443"}}}
    )
    reply = ask(gateway, {"method": "GET", "path": path}, "h")
    assert reply.status == 409
    assert "the parameter 'ports' of 'web'" in reply.text
    assert "80,443" not in reply.text
    assert "80,443" in gateway.get("/enc/h").text


def test_which_values_the_client_changes():
    """As the real client and Ruby's YAML reader were seen to treat them."""
    texts = ["::1", "1,000.5", "oN", ".iNf", "\n a", "0x1" + "0" * 16]
    changed = [*texts, 2.0, 1e6, 1e-7, {"<<": {"a": 1}}, {"1,2": 1}, [["80,443"]]]
    kept = ["fe80::1", "::", "80, 443", "a,b", "On", "12:30", "a\nb", 1.5, 1.5e6, 10**7, {"<<": 1}]
    assert [value for value in (*changed, *kept) if changes(value)] == changed
