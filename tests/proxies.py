"""Real reverse proxies on loopback, which run as the tests' own user."""

import contextlib
import copy
import getpass
import os
import subprocess

from chaos.ports import free_port
from tests.support import require_program, wait_until


@contextlib.contextmanager
def _running(command, gateway, port, folder):
    """Gives the gateway as it is seen through the proxy."""
    front = copy.copy(gateway)
    front.port, front.url = port, f"http://127.0.0.1:{port}"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with subprocess.Popen(command, env=env) as process:
        try:
            wait_until(lambda: front.get("/healthz").status == 200, command[0])
            yield front
        finally:
            process.terminate()


def nginx(gateway, folder, more=""):
    """`more` is further servers."""
    port, config = free_port(), folder / "nginx.conf"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config.write_text(f"""
        daemon off; user {getpass.getuser()}; pid {folder}/nginx.pid;
        events {{}}
        http {{
            access_log off;
            {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port};
                location / {{ proxy_pass {gateway.url}; }}
            }}
            {more}
        }}
    """)
    command = [require_program("nginx"), "-e", "stderr", "-c", config]
    return _running(command, gateway, port, folder)


def caddy(gateway, folder, more=""):
    """`more` is further sites, which can `import gateway`."""
    port, config = free_port(), folder / "Caddyfile"
    config.write_text(f"""
        {{
            admin off
            auto_https off
            ocsp_stapling off
        }}
        (gateway) {{
            bind 127.0.0.1
            encode zstd gzip
            reverse_proxy {gateway.url}
        }}
        http://127.0.0.1:{port} {{
            import gateway
        }}
        {more}
    """)
    return _running([require_program("caddy"), "run", "--config", config], gateway, port, folder)
