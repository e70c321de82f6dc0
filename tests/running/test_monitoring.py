"""The alert rules in promtool, and they and the dashboard against a real Prometheus."""

import json
import re
import subprocess
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from chaos.ports import free_port
from tests.jobs.by_http import define
from tests.support import ROOT, require_program, wait_until
from tests.webhooks.conftest import hook  # noqa: F401

ALERTS = ROOT / "contrib/prometheus/alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "contrib/grafana/kvclass.json").read_text())
REPORTING = {'run_hosts{state="reporting"}': ("100x200", "100x200")}
# For each alert: the minute by which it fires, and its series when all is well and when not.
CASES = {
    "GatewayDown": (3, {"up{}": ("1 0 1 0", "0x9")}),
    "StoreUnwell": (3, {'store_state{state="away"}': ("0 1 0 1", "1x9")}),
    "LookupsFail": (9, {
        'lookups_total{result="ok"}': ("0+1000x9", "0+1000x9"),
        'lookups_total{result="error"}': ("0+5x9", "0+20x9"),
    }),
    "LookupsSlow": (15, {
        'lookup_seconds_bucket{le="0.25"}': ("0+995x15", "0+900x15"),
        'lookup_seconds_bucket{le="1.0"}': ("0+1000x15", "0+1000x15"),
        'lookup_seconds_bucket{le="+Inf"}': ("0+1000x15", "0+1000x15"),
    }),
    "FleetShrank": (2, {"hosts{}": ("100 100 95", "100 100 80")}),
    "RunsFail": (16, {'run_hosts{state="failing"}': ("5x20", "6x20"), **REPORTING}),
    "HostsBehind": (125, {'run_hosts{state="behind"}': ("100x30 2x99", "20x130"), **REPORTING}),
    "ChangeStopped": (70, {'changes{state="rolled_back"}': ("2 3x70", "3x65 4x9")}),
    "ChangePaused": (31, {'changes{state="paused"}': ("1x20 0x20", "1x40")}),
    "ChangesLate": (3, {"changes_late_seconds{}": ("2x9", "70+60x9")}),
    "QueuePaused": (16, {'queue_paused{queue="dns"}': ("0x9 1x9", "1x20")}),
    "WebhookFails": (16, {'webhook_failing{webhook="chat"}': ("0x9 1x9", "1x20")}),
    "CredentialsRefused": (15, {"refused_credentials_total{}": ("0+30x15", "0+90x15")}),
}  # fmt: skip


def promtool(*arguments):
    run = subprocess.run([require_program("promtool"), *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def unit_test(alert, minute, series, is_bad):
    def named(short):
        name = short.replace("{", '{job="kvclass",instance="a",')
        return name if short.startswith("up") else f"kvclass_{name}"

    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": f'{{alertname="Kvclass{alert}"}}', "value": 1}] * is_bad,
    }
    given = [{"series": named(name), "values": both[is_bad]} for name, both in series.items()]
    return {"interval": "1m", "input_series": given, "promql_expr_test": [firing]}


def test_each_alert_fires_on_its_trouble_and_only_then(tmp_path):
    promtool("check", "rules", "--lint-fatal", ALERTS)
    assert [rule["alert"] for rule in RULES] == [f"Kvclass{name}" for name in CASES]
    tests = [unit_test(name, *case, bad) for name, case in CASES.items() for bad in (False, True)]
    (tmp_path / "tests.yaml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    promtool("test", "rules", tmp_path / "tests.yaml")


def test_every_query_finds_data_in_a_real_prometheus(gateway, hook, tmp_path):  # noqa: F811
    gateway.load(*({"node_id": name, "class": ["ntp"]} for name in ("web1", "web2")))
    gateway.post("/node/web1/run", {"status": "failed"}).ok()
    gateway.put("/attribute/port/value", 22, q="name:*", stages="1").ok()
    define(gateway, "dns", on=[]).ok()
    hook(gateway, "chat")
    target = {"job_name": "kvclass", "static_configs": [{"targets": [f"127.0.0.1:{gateway.port}"]}]}
    config = {"global": {"scrape_interval": "250ms"}, "scrape_configs": [target]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config | {"rule_files": [str(ALERTS)]}))
    address = f"127.0.0.1:{free_port()}"
    command = [require_program("prometheus"), f"--web.listen-address={address}"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]

    def ask(route, **query):
        url = f"http://{address}/api/v1/{route}?{urlencode(query)}"
        with build_opener(ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]

    def has_data(query):
        gateway.get("/enc/web1")
        filled = query.replace("$job", "kvclass").replace("$__rate_interval", "1m")
        return any(row["value"][1] != "NaN" for row in ask("query", query=filled)["result"])

    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    # An alert has no result while all is well, but each series that it reads must be there.
    selectors = re.findall(r"(?:up|kvclass_\w+)(?:\{.*?\})?", " ".join(it["expr"] for it in RULES))
    assert len(queries) >= len(DASHBOARD["panels"]) and len(selectors) >= len(RULES)
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
        try:
            for query in (*queries, *selectors):
                wait_until(lambda query=query: has_data(query), query)
            variable = DASHBOARD["templating"]["list"][1]["query"]
            metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable).groups()
            assert ask(f"label/{label}/values", **{"match[]": metric}) == ["kvclass"]
        finally:
            prometheus.kill()
