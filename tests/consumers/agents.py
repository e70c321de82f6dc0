"""Real Puppet and CFEngine, each confined to a scratch folder and set up as the docs say."""

import json
import os
import re
import shutil
import subprocess

from tests.support import BIN, ROOT, require_program

DOCUMENTED_URL = "http://127.0.0.1:8150"
ENC_SETUP = "guides/puppet.md#Without the module"


def example(page, language):
    """With `PAGE#HEADING`, the first one from that heading on."""
    name, _, heading = page.partition("#")
    text = (ROOT / "docs" / name).read_text()
    return re.search(f"# {heading}.*?```{language}(?: tested=\\S+)?\n(.*?)```", text, re.S)[1]


def documented(page, language, url):
    """The page's first example in that language, with this test's program and gateway."""
    text = example(page, language)
    assert DOCUMENTED_URL in text or "--url" not in text
    return text.replace("/usr/local/bin", str(BIN)).replace(DOCUMENTED_URL, url)


def run(command, folder, **variables):
    settings = {"PATH": os.environ["PATH"], "HOME": str(folder), "LC_ALL": "C.UTF-8"}
    return subprocess.run(
        command,
        cwd=folder,
        env={**settings, "KVCLASS_CACHE_DIR": str(folder / "cache"), **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=120,
        check=False,
    )


class Puppet:
    def __init__(self, folder, url):
        self.program = require_program("puppet")
        self.folder = folder
        for environment in ("production", "staging"):
            (folder / "code/environments" / environment).mkdir(parents=True)
        (folder / "puppet.conf").write_text("[main]\n" + documented(ENC_SETUP, "ini", url))

    def apply(self, name, manifest, *options):
        # Canned facts: live Facter would probe the machine and its network.
        for store in ("yaml", "client_yaml"):
            facts = self.folder / "var" / store / "facts" / f"{name}.yaml"
            facts.parent.mkdir(parents=True, exist_ok=True)
            facts.write_text(
                f"--- !ruby/object:Puppet::Node::Facts\nname: {name}\nvalues:\n  kernel: Linux\n"
            )
        (self.folder / "site.pp").write_text(manifest)
        command = [self.program, "apply", "--confdir", self.folder, "--certname", name]
        command += ["--vardir", self.folder / "var", "--codedir", self.folder / "code"]
        for setting in ("logdir", "rundir", "ssldir", "publicdir"):
            command += [f"--{setting}", self.folder / setting]
        command += ["--facts_terminus", "yaml", "--color", "false", "--no-report"]
        return run([*command, *options, "site.pp"], self.folder)

    def evaluate(self, name, expression, *options, classes=""):
        """What the expression is worth once the ENC's classes have been evaluated."""
        output = self.folder / "output.json"
        # Bodies are evaluated in rounds: the ENC's classes with `later`, and then `probe`.
        manifest = f"""{classes}
            define probe() {{
              $value = {expression}
              file {{ '{output}':
                content => inline_template('<%= JSON.generate([@value]) %>'),
              }}
            }}
            define later() {{ probe {{ 'last': }} }}
            later {{ 'next': }}
        """
        result = self.apply(name, manifest, *options)
        assert result.returncode == 0, result.stdout
        return json.loads(output.read_text())[0]


class CFEngine:
    # Writes the variables of the bundle `kvclass`, and all classes, without expanding them.
    PROBE = """
        bundle agent probe {
          files:
            "$(this.promise_dirname)/output.json"
              create => "true",
              template_method => "mustache",
              edit_template => "$(this.promise_dirname)/output.mustache";
        }
    """

    def __init__(self, folder, url):
        self.program = require_program("cf-agent")
        self.folder = folder
        self.url = url
        (folder / "bin").mkdir()
        (folder / "bin/cf-promises").symlink_to(require_program("cf-promises"))
        (folder / "output.mustache").write_text("[{{$vars.kvclass}},{{$classes}}]")
        shutil.copyfile(ROOT / "contrib/cfengine/kvclass.cf", folder / "kvclass.cf")
        (folder / "kvclass.cf").chmod(0o600)

    def agent(self, policy, *options):
        path = self.folder / "policy.cf"
        path.write_text(policy)
        path.chmod(0o600)
        command = [self.program, "-f", path, *options]
        return run(command, self.folder, CFENGINE_TEST_OVERRIDE_WORKDIR=str(self.folder))

    def host_name(self):
        result = self.agent('bundle agent main { reports: "name=$(sys.fqhost)"; }', "-K")
        return re.search(r"name=(\S+)", result.stdout)[1]

    def from_module(self, name):
        """The host's variables and classes."""
        command = f"{BIN}/kvclass-cfengine --url {self.url} {name}"
        return self._probe(f'commands: "{command}" module => "true";')

    def write_augments(self, name):
        (self.folder / "state").mkdir(exist_ok=True)
        script = documented("guides/cfengine.md", "sh", self.url)
        script = script.replace("/var/cfengine", str(self.folder))
        script = script.replace("kvclass-cfengine", f"{BIN}/kvclass-cfengine {name}")
        written = run(["sh", "-ec", script], self.folder, KVCLASS_URL=self.url)
        assert (written.returncode, written.stdout) == (0, "")

    def from_augments(self, name):
        self.write_augments(name)
        (self.folder / "def.json").write_text(documented("guides/cfengine.md", "json", self.url))
        return self._probe("")

    def _probe(self, first):
        policy = f"""
            body common control {{ bundlesequence => {{ "first", "probe" }}; }}
            bundle agent first {{ {first} }}
        """
        result = self.agent(policy + self.PROBE, "-K")
        assert (result.returncode, result.stdout) == (0, "")
        output = (self.folder / "output.json").read_bytes()
        variables, classes = json.loads(output, strict=False)
        return variables, set(classes)
