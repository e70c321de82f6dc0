import os
import socketserver
import subprocess
import threading

import pytest

from tests.support import BIN


class ScriptedServer(socketserver.TCPServer):
    """Sends `reply` byte for byte, so that it can be wrong in ways that a gateway is not."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.reply = b""
        self.requests = []
        self.tls = None

    def get_request(self):
        connection, address = super().get_request()
        connection.settimeout(10)
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address

    def finish_request(self, connection, _):
        self.requests.append(connection.recv(65_536).decode())
        if self.reply is None:
            connection.recv(1)  # Silent until the client gives up.
        else:
            connection.sendall(self.reply)

    def answer(self, body, status=200, header="Server: scripted"):
        head = f"HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n"
        self.reply = head.encode() + body


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        thread = threading.Thread(target=scripted.serve_forever, args=[0.005])
        thread.start()
        yield scripted
        scripted.shutdown()
        thread.join()


@pytest.fixture
def cache_folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(server, cache_folder):
    """Runs one of the programs against `server`, with no other settings than those given."""

    def run_program(*arguments, program="kvclass-enc", **variables):
        settings = {"KVCLASS_URL": server.url, "KVCLASS_CACHE_DIR": cache_folder, **variables}
        return subprocess.run(
            [BIN / program, *arguments],
            env={"PATH": os.defpath, **settings},
            capture_output=True,
            timeout=60,
            check=False,
        )

    return run_program
