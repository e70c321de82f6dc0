# mypy: ignore-errors
"""A module that runs one command on a host, exactly as given.

Ansible's `command` expands `$VAR` and `~` in arguments, and sets the environment through a shell.
Order and outcome travel as Base64, in which nothing on the way can find a template.
"""

import base64
import json
import os
import select
import signal
import subprocess
import tempfile
import time

from ansible.module_utils.basic import AnsibleModule

MOST_STREAM_BYTES = 16 * 1024 * 1024


def run(order, stdin, stdout, stderr):
    env = dict(os.environb)
    env.update((name.encode(), value.encode()) for name, value in order["env"].items())
    stdin.write(order["stdin"].encode())
    stdin.seek(0)
    process = subprocess.Popen(
        [word.encode() for word in order["argv"]],
        env=env,
        cwd=order["cwd"].encode() if order["cwd"] else None,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )
    # Without a terminal, sshd signals nothing when the worker gives up. It only closes our output.
    hung_up = select.poll()
    hung_up.register(1, select.POLLERR | select.POLLHUP)
    deadline = time.monotonic() + order["timeout"]
    while process.poll() is None:
        if hung_up.poll(20) or time.monotonic() > deadline:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    return [process.returncode, text(stdout), text(stderr)]


def text(file):
    file.seek(0)
    return file.read(MOST_STREAM_BYTES).decode(errors="replace")


def main():
    module = AnsibleModule({"order": {"type": "str", "required": True, "no_log": True}})
    order = json.loads(base64.b64decode(module.params["order"]).decode())
    # Files, because a daemon that the command leaves would hold a pipe open.
    new = tempfile.TemporaryFile
    with new() as stdin, new() as stdout, new() as stderr:
        try:
            outcome = run(order, stdin, stdout, stderr)
        except (OSError, ValueError) as error:
            outcome = getattr(error, "strerror", None) or str(error)
            if order["cwd"] and not os.path.isdir(order["cwd"].encode()):
                outcome = "there is no folder " + order["cwd"]
    module.exit_json(changed=True, outcome=base64.b64encode(json.dumps(outcome).encode()).decode())


if __name__ == "__main__":
    main()
