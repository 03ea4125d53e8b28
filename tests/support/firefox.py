"""Firefox, driven over Marionette, since Playwright drives only a build of its own."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

_QUIET = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.manage-offline-status": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.safebrowsing.downloads.remote.enabled": False,
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}
_KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "ArrowDown": "\ue015"}


class Firefox:
    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._read()
        self.send("NewSession", capabilities={})

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def goto(self, url):
        self.send("Navigate", url="about:blank")
        self.send("Navigate", url=url)

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def _find(self, selector):
        (found,) = self.send("FindElement", using="css selector", value=selector).values()
        return found

    def click(self, selector):
        self.send("ElementClick", id=self._find(selector))

    def press(self, selector, key):
        self.send("ElementSendKeys", id=self._find(selector), text=_KEYS[key])

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self._find(selector), text=text)


@contextmanager
def firefox(program, folder):
    """A browser that is offline, and that saves downloads in `folder`."""
    profile = folder / "profile"
    profile.mkdir()
    preferences = _QUIET | {"browser.download.dir": str(folder)}
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    options = ["--headless", "--offline", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, *options], **quiet) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 180
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox stopped"
                assert time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 180) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
