"""Queues and workers for tests, made with the real commands."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from tests.support import BIN, wait_until


def write_queue(folder, files):
    """`files` maps a path to its text. One that starts with `#!` is made executable."""
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        if text.startswith("#!"):
            path.chmod(0o755)
    return folder


def _token(gateway):
    return {"KVCLASS_TOKEN": gateway.headers.get("Authorization", "").removeprefix("Bearer ")}


def push(gateway, folder, *options):
    """The queue takes the folder's name."""
    result = gateway.run("kvclass", "queue", "push", folder, *options, env=_token(gateway))
    assert result.returncode == 0, result.stderr
    return result


@contextlib.contextmanager
def running_worker(gateway, *options, env=None):
    """`kvclass worker`, with a cache of its own. Gives the process."""
    with tempfile.TemporaryDirectory(prefix="kvworker") as cache:
        own = {"KVCLASS_URL": gateway.url, "XDG_CACHE_HOME": cache, **_token(gateway)}
        process = subprocess.Popen(
            [BIN / "kvclass", "worker", *map(str, options)],
            env={**os.environ, **own, **(env or {})},
            stdin=subprocess.DEVNULL,
        )
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def finished_jobs(gateway, queue, count, seconds=60):
    """Waits until `count` have PASSED or FAILED, and gives their documents, oldest first."""

    def finished():
        listed = gateway.get("/job", queue=queue, limit=1000).ok()
        done = [job for job in reversed(listed) if job["status"] in ("PASSED", "FAILED")]
        return done if len(done) >= count else None

    done = wait_until(finished, f"{count} jobs of {queue}", seconds)
    return [gateway.get(f"/job/{job['job_id']}").ok() for job in done]
