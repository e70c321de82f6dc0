import contextlib
import shutil

from tests.support import wait_until
from tests.tls import Pki, TlsGateway


def test_a_renewed_certificate_is_served_without_a_signal(tmp_path, redis_server):
    pki = Pki(tmp_path)
    with contextlib.closing(TlsGateway(pki, "--redis", redis_server.url)) as gateway:

        def served():
            with contextlib.closing(gateway.connect()) as connection:
                connection.connect()
                return connection.sock.getpeercert()["subject"][-1][0][1]

        kept = gateway.connect()
        kept.connect()
        renewed = pki.issue("renewed", "127.0.0.1")
        shutil.copy(renewed.cert, pki.server.cert)
        wait_until(lambda: "does not belong" in gateway.log.read_text(), "the warning")
        assert served() == "gateway"

        shutil.copy(renewed.key, pki.server.key)
        wait_until(lambda: served() == "renewed", "the new certificate")
        with contextlib.closing(kept):
            kept.request("GET", "/healthz")
            assert kept.getresponse().status == 200
        assert "web1" in gateway.holding(pki.issue("web1")).get("/whoami").ok()["name"]
