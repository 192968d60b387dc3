"""Headless Chromium, driven over a pipe with its DevTools protocol. Every wait is bounded."""

import fcntl
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 90


class Browser:
    def __init__(self, folder: Path) -> None:
        its_input, self.commands = os.pipe()
        self.replies, its_output = os.pipe()

        def place_pipes() -> None:
            for number, end in enumerate([fcntl.fcntl(each, fcntl.F_DUPFD, 10) for each in (its_input, its_output)], 3):
                os.dup2(end, number)

        # Its sandbox cannot start as root or in most containers. No name resolves, so it reaches no network.
        self.process = subprocess.Popen(
            ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--remote-debugging-pipe", f"--user-data-dir={folder}", "about:blank"],
            env={**os.environ, "HOME": str(folder)}, preexec_fn=place_pipes, close_fds=False, start_new_session=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(its_input)
        os.close(its_output)
        self.unread = b""
        self.last_id = 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        try:
            target = self.call("Target.createTarget", url="about:blank")["targetId"]
            self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
            for domain in ("Page", "Runtime", "Network", "Log"):
                self.call(domain + ".enable")
            self.call("Emulation.setDeviceMetricsOverride", width=1200, height=900, deviceScaleFactor=1, mobile=False)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait(PATIENCE_SECONDS)

    def receive(self, deadline: float) -> dict[str, Any]:
        while b"\0" not in self.unread:
            if not select.select([self.replies], [], [], max(0, deadline - time.monotonic()))[0]:
                raise TimeoutError("Chromium does not answer")
            if not (more := os.read(self.replies, 1 << 16)):
                raise EOFError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (reply := self.receive(deadline)).get("id") != self.last_id:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def seen(self, method: str) -> list[Any]:
        """The events of one kind since the page was opened."""
        return [each["params"] for each in self.events if each["method"] == method]

    def open(self, page: Path) -> None:
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.events.clear()
        loader = self.call("Page.navigate", url=page.as_uri())["loaderId"]
        deadline = time.monotonic() + PATIENCE_SECONDS
        while ("load", loader) not in [(each["name"], each["loaderId"]) for each in self.seen("Page.lifecycleEvent")]:
            self.receive(deadline)

    def value(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector: str, expression: str = "e.textContent") -> Any:
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")
