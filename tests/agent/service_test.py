"""The service as another client sees it, with curl for a client; and TLS, tokens and certificates."""

import shutil
import unittest
import zlib
from pathlib import Path
from typing import Optional

from support import CORBEL, PATIENCE, AgentCase, Process, eventually, read_line

HEALTH = "grpc.health.v1.Health/Check"
REFLECTION = "grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
WATCH = "corbel.agent.v1.Agent/Watch"
LIST_SERVICES = b"\x3a\x00"
DESCRIBE_HEALTH = b"\x22\x15grpc.health.v1.Health"
TEN_TIMES_A_SECOND = b"\x11\x9a\x99\x99\x99\x99\x99\xb9\x3f"
SERVING = b"\x08\x01"


def framed(message: bytes) -> bytes:
    return b"\0" + len(message).to_bytes(4, "big") + message


class Service(AgentCase):
    def curl(self, method: str, message: Optional[bytes], *route: str) -> Process:
        """`route` ends with the start of the URL."""
        sending = ("--request", "POST")
        if message is not None:
            body = self.scratch / f"body-{zlib.crc32(message)}"
            if not body.exists():
                body.write_bytes(framed(message))
            sending = ("--data-binary", f"@{body}")
        route = route or ("--unix-socket", str(self.run_dir / "agent.sock"), "--http2-prior-knowledge", "http://agent")
        return self.start("curl", "-q", "--silent", "--no-buffer", "--dump-header", "/dev/stderr",
                          "-H", "content-type: application/grpc", "-H", "te: trailers", *sending,
                          *route[:-1], f"{route[-1]}/{method}")

    def listen(self) -> str:
        return read_line(self.start_agent("--listen", "127.0.0.1:0").stderr).split()[-1]

    def some_keys(self, *names: str) -> Path:
        folder = self.scratch / "-".join(names)
        folder.mkdir()
        for name in names:
            shutil.copy(self.keys / name, folder)
        return folder

    def test_health_and_reflection(self) -> None:
        self.start_agent()
        self.assertEqual(self.curl(HEALTH, b"").communicate(timeout=PATIENCE)[0], framed(SERVING))
        self.assertIn(b"corbel.agent.v1.Agent", self.curl(REFLECTION, LIST_SERVICES).communicate(timeout=PATIENCE)[0])
        self.assertIn(b"NOT_SERVING", self.curl(REFLECTION, DESCRIBE_HEALTH).communicate(timeout=PATIENCE)[0])

    def test_a_watch_ends_with_its_job_and_one_that_is_not_read_holds_up_no_one(self) -> None:
        owner = self.start_page("aaaa0001", "sites 2000 " + "f" * 4000)
        agent = self.start_agent()
        stalled, reading = self.curl(WATCH, TEN_TIMES_A_SECOND), self.curl(WATCH, TEN_TIMES_A_SECOND)
        assert stalled.stdout is not None and reading.stdout is not None
        self.assertTrue(stalled.stdout.read(1))
        received = 0
        while received < 4 * 8_000_000:
            part = reading.stdout.read(1 << 20)
            self.assertTrue(part)
            received += len(part)
        self.assertEqual(self.ask("ps")["jobs"][0]["id"], "aaaa0001")
        owner.kill()
        rest, headers = reading.communicate(timeout=PATIENCE)
        self.assertIn(b"such as SIGKILL", rest)
        self.assertIn(b"grpc-status: 0", headers)
        agent.terminate()
        self.assertEqual(agent.wait(PATIENCE), 0)

    def test_a_request_may_have_64_kib(self) -> None:
        self.start_agent()
        unknown_field = b"\x78\x00"
        for size, answer in ((65538, b""), (65536, framed(SERVING))):
            asking = self.curl(HEALTH, unknown_field * (size // 2))
            self.assertEqual(asking.communicate(timeout=PATIENCE)[0], answer)

    def test_a_user_may_have_32_streams(self) -> None:
        self.start_page("aaaa0001")
        self.start_agent()

        def watch() -> Optional[Process]:
            watcher = self.curl(WATCH, b"")
            assert watcher.stdout is not None
            return watcher if watcher.stdout.read(1) else None

        watchers = [watch() for _ in range(32)]
        self.assertNotIn(None, watchers)
        body, headers = self.curl(WATCH, b"").communicate(timeout=PATIENCE)
        self.assertEqual(body, b"")
        self.assertIn(b"grpc-status: 8", headers)
        self.assertEqual(self.ask("ps")["jobs"][0]["id"], "aaaa0001")
        assert watchers[0] is not None
        self.end(watchers[0])
        eventually(watch)

    def test_tcp_does_not_start_without_tls_and_a_proof_of_the_caller(self) -> None:
        listen = ("agent", "--listen", "127.0.0.1:0")
        self.assert_refused("needs TLS", *listen)
        self.corbel("keys")
        self.assert_refused("needs a token", *listen, "--keys", str(self.some_keys("agent.pem", "agent.key")))
        mixed = self.some_keys("agent.pem", "token")
        shutil.copy(self.keys / "client.key", mixed / "agent.key")
        self.assert_refused("does not go with its key", *listen, "--keys", str(mixed))
        token = (self.keys / "token").read_text()
        self.assert_refused("already has", "keys")
        self.assertEqual((self.keys / "token").read_text(), token)
        (self.keys / "token").write_text("short")
        self.assert_refused("at least 16", *listen)
        (self.keys / "agent.key").chmod(0o640)
        self.assert_refused("other users have access", *listen)
        self.assertFalse((self.run_dir / "agent.sock").exists())

    def test_a_token_or_a_certificate_gets_in_and_nothing_else_does(self) -> None:
        self.corbel("keys")
        self.start_page("aaaa0001")
        address = self.listen()
        ps = ("ps", "--agent", address, "--keys")
        with_token = self.some_keys("ca.pem", "token")
        with_certificate = self.some_keys("ca.pem", "client.pem", "client.key")
        for folder in (with_token, with_certificate):
            self.assertIn("aaaa0001", self.corbel(*ps, str(folder)))
        self.assert_refused("cannot listen on", "agent", "--listen", address, "--listen", str(self.scratch / "b.sock"))

        (with_token / "token").write_text("0" * 64)
        self.assert_refused("does not accept", *ps, str(with_token))
        others = self.scratch / "others"
        self.corbel("keys", "--keys", str(others))
        self.assert_refused("TLS failed", *ps, str(others))
        shutil.copy(self.keys / "ca.pem", others)
        self.assert_refused("no answer from", *ps, str(others))

        port = address.split(":")[1]
        tls = ("--cacert", str(self.keys / "ca.pem"), "--resolve", f"corbel-agent:{port}:127.0.0.1")
        bearer = ("-H", "authorization: Bearer " + (self.keys / "token").read_text().strip())
        url = f"https://corbel-agent:{port}"
        self.assertEqual(self.curl(HEALTH, b"", *tls, *bearer, url).communicate(timeout=PATIENCE)[0], framed(SERVING))
        # With no body. A refusal that overtakes one resets the stream, and curl then drops the status that came first.
        for method in (HEALTH, REFLECTION, WATCH):
            body, headers = self.curl(method, None, *tls, url).communicate(timeout=PATIENCE)
            self.assertEqual(body, b"")
            self.assertIn(b"grpc-status: 16", headers)
        plain = self.curl(HEALTH, b"", *bearer, "--http2-prior-knowledge", f"http://{address}")
        self.assertEqual(plain.communicate(timeout=PATIENCE)[0], b"")
        self.assertEqual(self.call(CORBEL, "ps").returncode, 0)


if __name__ == "__main__":
    unittest.main()
