import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.tls import ADMIN_TOKEN, Pki, TlsGateway

NOT_CHOSEN = {"KVCLASS_ADMIN_TOKEN": ""}


def printed(*gateways):
    return [token for one in gateways for token in re.findall(r"kvc_\S+", one.log.read_text())]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_gateways_that_start_together_print_one_token_once(redis_server, tmp_path):
    pki = Pki(tmp_path)

    def start(workers):
        return TlsGateway(pki, "--redis", redis_server.url, "--workers", workers, env=NOT_CHOSEN)

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(start, (1, 2))
    with closing(first), closing(second):
        (token,) = printed(first, second)
        assert token not in str(redis_server.contents())
        assert second.get("/whoami", headers=bearer(token)).ok()["scope"] == ["admin"]

        first.delete("/token/admin", headers=bearer(token)).ok()
        first.stop()
        first.start()
        assert printed(first, second) == [token]
        assert first.holding(None).get("/node").status == 401


def test_the_variable_counts_only_on_a_store_that_has_had_no_token(start_gateway):
    start_gateway(env={"KVCLASS_ADMIN_TOKEN": ADMIN_TOKEN})
    later = start_gateway(env={"KVCLASS_ADMIN_TOKEN": "another-token-that-comes-late"})
    assert later.get("/node", headers=bearer(ADMIN_TOKEN)).status == 200
    assert later.get("/node", headers=bearer("another-token-that-comes-late")).status == 401
    assert "KVCLASS_ADMIN_TOKEN is not used" in later.log.read_text()


def test_it_works_without_redis(serve):
    gateway = serve("--memory", env={"KVCLASS_ADMIN_TOKEN": ADMIN_TOKEN})
    assert gateway.get("/node").status == 401
    assert gateway.get("/node", headers=bearer(ADMIN_TOKEN)).status == 200
