"""The metrics, as promtool and a real Prometheus see them, and the dashboard's queries on those."""

import json
import re
import socket
import subprocess
import unittest
import urllib.parse
import urllib.request
from typing import Any

from support import PATIENCE, SOURCE, AgentCase, eventually, read_line


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as answer:
        return str(answer.read().decode())


class Metrics(AgentCase):
    def serve(self) -> str:
        line = read_line(self.start_agent("--metrics", "0").stderr)
        self.assertRegex(line, r"http://127\.0\.0\.1:\d+/metrics$")
        return line.split()[-1]

    def test_names_cannot_add_labels_and_series_are_bounded(self) -> None:
        self.start_page('a",b="\\', 'allocate x"}\x1b\\ 1 999', "sites 50 " + "f" * 500, "get a.cpp 2 grid 1 8")
        url = self.serve()
        where = urllib.parse.urlsplit(url)
        with socket.create_connection((str(where.hostname), where.port or 0)) as stalled:
            stalled.sendall(b"GET /metr")
            text = fetch(url)
        checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
        self.assertEqual(checked.returncode, 0, checked.stderr)
        self.assertIn(r'corbel_site_live_bytes{job_id="a\",b=\"\\",site="x\"}\\x1b\\:1"} 999', text)
        self.assertEqual(text.count("corbel_site_live_bytes{"), 10)
        self.assertNotIn("f" * 121, text)
        self.assertIn("corbel_metrics_incomplete 0", text)

        for number in range(64):
            self.start_page(f"job{number}")
        text = fetch(url)
        self.assertEqual(text.count("corbel_job_info{"), 64)
        self.assertIn("corbel_host_jobs 65", text)
        self.assertIn("corbel_metrics_incomplete 1", text)
        self.assert_refused("cannot serve metrics", "agent", "--listen", str(self.scratch / "b.sock"),
                            "--metrics", str(where.port))

    def test_prometheus_scrapes_a_job_and_every_panel_has_data(self) -> None:
        self.start_job(2)
        target = urllib.parse.urlsplit(self.serve()).netloc
        settings = self.scratch / "prometheus.yml"
        settings.write_text(json.dumps({"scrape_configs": [
            {"job_name": "corbel", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}]}))
        server = self.start("prometheus", f"--config.file={settings}", f"--storage.tsdb.path={self.scratch}/data",
                            "--web.listen-address=127.0.0.1:0")
        log = ""
        while "Server is ready" not in log or 'msg="Listening on"' not in log:
            line = read_line(server.stderr)
            self.assertTrue(line, log)
            log += line
        address = re.findall(r'msg="Listening on" address=(127\.0\.0\.1:\d+)', log)[0]

        def query(expression: str) -> Any:
            expression = expression.replace("$job", ".*").replace("$__rate_interval", "1m")
            answer = fetch(f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
            return json.loads(answer)["data"]["result"]

        panels = json.loads((SOURCE / "agent/deploy/grafana-dashboard.json").read_text())["panels"]
        self.assertTrue(panels)
        for panel in panels:
            with self.subTest(panel["title"]):
                eventually(lambda: len(query(panel["targets"][0]["expr"])))
        self.assertEqual(query("corbel_host_locales")[0]["value"][1], "2")


if __name__ == "__main__":
    unittest.main()
