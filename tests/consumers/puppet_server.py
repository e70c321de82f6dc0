"""Debian's Puppet Server, a gateway and agents, in namespaces of their own with loopback alone.

Scratch folders are mounted over Debian's usual ones, so everything runs with its default settings.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import yaml

from tests.consumers.agents import example
from tests.support import BIN, ROOT, require_found, require_program, wait_until

JAR = Path("/usr/share/puppetserver/puppetserver.jar")
PREVIEWER = "preview.example.com"  # May ask for any host's catalog.
AS_PUPPET = ("setpriv", "--reuid", "puppet", "--regid", "puppet", "--init-groups", "--reset-env")
_OF_THE_USER_PUPPET = ("/var/lib/puppet", "/var/lib/puppetserver", "/var/log/puppetserver")
_MODULES = Path("/usr/share/puppet/modules")
_FACTS = "/usr/lib/ruby/vendor_ruby/facter/facts/linux"
# Under JRuby, Facter reads no facter.conf and so no blocklist. These files are emptied instead.
_CLOUD_FACTS = ("az_metadata", "cloud/provider", "ec2_metadata", "ec2_userdata", "gce")
_SERVICE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_QUIET_SERVER = """
product: {check-for-updates: false}
dropsonde: {enabled: false}
jruby-puppet: {max-active-instances: 1}
"""


class PuppetServer:
    """Needs root, which the server leaves for the user `puppet`, as its service does."""

    def __init__(self, folder, *pages):
        require_found("puppetserver", JAR.exists())
        require_found("root, to run Puppet Server,", os.geteuid() == 0)
        self.folder = folder
        self._pages = pages
        self.confdir = self.outside("/etc/puppet")
        self._running = contextlib.ExitStack()
        self._gateway = None

    def outside(self, path):
        """Where the test finds what the server has at that path."""
        return self.folder / "root" / path.lstrip("/")

    def __enter__(self):
        try:
            self._lay_out()
            self._enter_namespaces()
            self._server = self._start("server", *_as_the_service_runs_it())
            self.start_gateway()
        except BaseException:
            self._running.close()
            raise
        return self

    def __exit__(self, *_):
        self._running.close()

    def start_gateway(self):
        self._gateway = self._start(
            "gateway", BIN / "kvclass", "serve", "--data", self.folder / "data"
        )
        self._wait_for(self._gateway, "gateway", "kvclass is listening on")

    def stop_gateway(self):
        _stop(self._gateway)

    @contextlib.contextmanager
    def silent_gateway(self):
        """It takes connections, and answers none."""
        family = [self._gateway.pid, *_descendants(self._gateway.pid)]
        for process in family:
            os.kill(process, signal.SIGSTOP)
        try:
            yield
        finally:
            for process in reversed(family):  # nsenter stops again while its child is stopped.
                os.kill(process, signal.SIGCONT)

    def kvclass(self, *arguments, input=""):
        return self.run(BIN / "kvclass", *arguments, input=input).stdout

    def define_classes(self, environment, manifest):
        manifests = self.confdir / "code/environments" / environment / "manifests"
        manifests.mkdir(parents=True, exist_ok=True)
        (manifests / "site.pp").write_text(manifest)

    def agent(self, name, facts, extensions=None, options=()):
        """One run, which first gets a certificate if the host has none. It uses no old catalog."""
        self._wait_for(self._server, "server", "Puppet Server has successfully started")
        home = self.folder / "agents" / name
        canned = home / "vardir/client_yaml/facts" / f"{name}.yaml"
        canned.parent.mkdir(parents=True, exist_ok=True)
        document = {"name": name, "values": facts, "timestamp": datetime.now(UTC).isoformat()}
        canned.write_text("--- !ruby/object:Puppet::Node::Facts\n" + yaml.safe_dump(document))
        requests = {"extension_requests": extensions or {}}
        (home / "csr_attributes.yaml").write_text(json.dumps(requests))
        command = [require_program("puppet"), "agent", "--onetime", "--no-daemonize", "--verbose"]
        command += ["--no-usecacheonfailure", "--facts_terminus", "yaml", "--color", "false"]
        # On a kept connection, the reply to a certificate request takes 30 s to end.
        command += ["--http_extra_headers", "Connection:close"]
        command += ["--confdir", home, "--certname", name]
        for setting in ("vardir", "codedir", "logdir", "rundir", "ssldir", "publicdir"):
            command += [f"--{setting}", home / setting]
        return self.run(*command, *options, check=False)

    def log(self, name="server"):
        files = [self.folder / f"{name}.log"]
        if name == "server":
            files += self.outside("/var/log/puppetserver").glob("puppetserver.log")
        return "".join(file.read_text(errors="replace") for file in files)

    def run(self, *command, input="", check=True):
        done = subprocess.run(
            self._inside(command),
            env=self._environment(),
            input=input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        assert not (check and done.returncode), done.stdout
        return done

    def _lay_out(self):
        settings = self.confdir / "puppetserver"
        unused = shutil.ignore_patterns("ca")
        shutil.copytree("/etc/puppet/puppetserver", settings, ignore=unused)
        (settings / "conf.d/quiet.conf").write_text(_QUIET_SERVER)
        rules = settings / "conf.d/auth.conf"  # Its first refusal is that of v4 catalogs.
        rules.write_text(rules.read_text().replace('deny: "*"', f'allow: "{PREVIEWER}"', 1))
        (self.confdir / "autosign.conf").write_text("*.example.com\n")
        documented = "".join(example(page, "ini") for page in self._pages)
        (self.confdir / "puppet.conf").write_text(
            f"[main]\nstrict_variables = true\n[server]\n{documented}"
        )
        self.define_classes("production", "")
        below = ("/etc/puppet/puppetserver", "/run/puppetserver", "/var/lib/puppet/ssl")
        for path in (*_OF_THE_USER_PUPPET, *below):
            self.outside(path).mkdir(0o750, parents=True, exist_ok=True)
            shutil.chown(self.outside(path), "puppet", "puppet")
        self.outside("/etc/hosts").write_text("127.0.0.1 localhost puppet\n")
        self.outside("/etc/resolv.conf").touch()
        # The user `puppet` may have no way into the checkout, or to its Python.
        program = self.outside("/usr/local/bin/kvclass-enc")
        build = [sys.executable, ROOT / "scripts/build-agent", program]
        subprocess.run(build, stdout=subprocess.DEVNULL, check=True)

    def _enter_namespaces(self):
        """Their first process ends when its input does, and takes all the others with it."""
        command = ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc"]
        first = subprocess.Popen([*command, "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._running.callback(first.communicate)
        first.stdin.write(b"\n")
        first.stdin.flush()
        assert first.stdout.readline(), "the namespaces could not be made"
        self._first = _child_of(first)
        self.run("ip", "link", "set", "lo", "up")
        links = json.loads(self.run("ip", "-json", "link", "show", "up").stdout)
        assert [link["ifname"] for link in links] == ["lo"]
        self.run("hostname", "puppet")
        for name in _CLOUD_FACTS:
            self.run("mount", "--bind", self.outside("/etc/resolv.conf"), f"{_FACTS}/{name}.rb")
        if _MODULES.exists():  # Each agent would download their plug-ins.
            self.run("mount", "--no-mtab", "--types", "tmpfs", "none", _MODULES)
        files = ("/etc/hosts", "/etc/resolv.conf")
        for path in (*files, "/etc/puppet", "/usr/local/bin", *_OF_THE_USER_PUPPET, "/run"):
            self.run("mount", "--no-mtab", "--bind", self.outside(path), path)

    def _inside(self, command):
        entering = ["nsenter", "--target", self._first, "--net", "--mount", "--uts", "--pid"]
        return [str(word) for word in (*entering, *command)]

    def _environment(self):
        return {"PATH": f"{_SERVICE_PATH}:{os.environ['PATH']}", "HOME": str(self.folder)}

    def _start(self, name, *command):
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                self._inside(command),
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._running.callback(_stop, process)
        return process

    def _wait_for(self, process, name, announcement):
        def has_started():
            assert process.poll() is None, self.log(name)
            return announcement in self.log(name)

        wait_until(has_started, f"the {name}", 600)


def _as_the_service_runs_it():
    """After puppetserver.service, with a JVM that is tuned to start sooner."""
    script = f"""
        . /etc/default/puppetserver && umask 027 && cd / &&
        exec /usr/bin/java $JAVA_ARGS -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
            -Djruby.lib=/usr/share/jruby/lib -jar {JAR} --config $CONFIG \
            --bootstrap-config $BOOTSTRAP_CONFIG --restart-file /run/puppetserver/restart
    """
    return [*AS_PUPPET, "sh", "-c", script]


def _child_of(process):
    """unshare and nsenter each wait outside for the one process that they start inside."""
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def _descendants(pid):
    for child in map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
        yield from (child, *_descendants(child))


def _stop(process):
    if process.poll() is None:
        with contextlib.suppress(OSError, ValueError):  # It has just ended.
            os.kill(_child_of(process), signal.SIGTERM)
        process.send_signal(signal.SIGCONT)  # nsenter may have stopped with its child, but late.
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(60)
