"""The Puppet module, set up as docs/guides/puppet.md says."""

import json
import subprocess

from tests.consumers.agents import Puppet, example
from tests.support import BIN, HARD_VALUES

PAGE = "guides/puppet.md"
VALUES = [*HARD_VALUES, "%{facts.kernel}", {"%{facts.kernel}": ["%{lookup('v0')}"]}]
ATTRIBUTES = {f"v{number}": value for number, value in enumerate(VALUES)}
WITH_VALUES = {
    "attribute": ATTRIBUTES,
    "class": ["app"],
    "class_parameter": {"app": {"values": VALUES}},
}
_VARIABLES = ", ".join(f"'{name}' => $::{name}" for name in ATTRIBUTES)
_LOOKUPS = ", ".join(f"'{name}' => lookup('{name}')" for name in ATTRIBUTES)
# In JSON a Ruby symbol would pass for text, but Puppet's type Data has no symbols.
EVERY_WAY = (
    f"assert_type(Data, [{{{_VARIABLES}}}, {{{_LOOKUPS}}}, $app::values, lookup('app::values')])"
)
EVERY_WAY_GIVES = [ATTRIBUTES, ATTRIBUTES, VALUES, VALUES]


def install(confdir):
    command = [BIN / "kvclass", "puppet", "install", confdir / "code/modules"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    (confdir / "hiera.yaml").write_text(example(PAGE, "yaml"))


class PuppetWithModule(Puppet):
    def __init__(self, folder, url):
        super().__init__(folder, url)
        install(folder)
        (folder / "puppet.conf").write_text("[main]\n" + example(PAGE, "ini"))
        self.cache = folder / "var/kvclass"
        self.configure(url=url)

    def configure(self, **settings):
        (self.folder / "kvclass.yaml").write_text(json.dumps(settings, default=str))
