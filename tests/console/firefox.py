"""The system's Firefox, driven by Marionette. Playwright drives only its own patched build."""

import contextlib
import json
import os
import socket
import subprocess

from tests.support import wait_until

_SECONDS = 60
# It resolves no name, and starts none of its own traffic.
_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


class Redrawn(Exception):
    """The page replaced an element after it was found."""


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.command("NewSession", timeouts={"implicit": 15_000})

    def command(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error and error["error"] == "stale element reference":
            raise Redrawn
        assert not error, f"{name} {parameters}: {error['message']}"
        return result

    def find(self, xpath):
        """Waits until there is such an element."""
        (element,) = self.command("FindElement", using="xpath", value=xpath)["value"].values()
        return element

    def see(self, text):
        self.find(f'//main[contains(normalize-space(), "{text}")]')

    def press(self, label, within=""):
        control = f'{within}//*[self::a or self::button][normalize-space()="{label}"]'

        def click():
            with contextlib.suppress(Redrawn):
                return self.command("ElementClick", id=self.find(f"{control}[not(@disabled)]"))

        wait_until(click, label)

    def type(self, label, text):
        named = f'@aria-label="{label}" or @id=//label[normalize-space()="{label}"]/@for'
        box = f"//*[self::input or self::textarea][{named}]"
        self.command("ElementSendKeys", id=self.find(box), text=text)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextlib.contextmanager
def firefox(program, profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    port_file = profile / "MarionetteActivePort"
    # With the last of these, Firefox stops before it connects to anything but loopback.
    env = {"HOME": str(profile), "PATH": os.environ["PATH"], "MOZ_CRASHREPORTER_DISABLE": "1"}
    env["MOZ_DISABLE_NONLOCAL_CONNECTIONS"] = "1"
    words = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(words, env=env) as process:
        try:
            wait_until(lambda: port_file.exists() and port_file.read_text(), "Firefox", _SECONDS)
            address = "127.0.0.1", int(port_file.read_text())
            with (
                socket.create_connection(address, _SECONDS) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
