"""The real command line and daemon, in processes of their own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support import eventually, free_port

COMMAND = [sys.executable, "-m", "riskrace"]


def environment(**settings):
    """The tests' environment with only these RISKRACE_* settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("RISKRACE_")}
    return kept | {f"RISKRACE_{name.upper()}": str(value) for name, value in settings.items()}


def riskrace(*arguments, input=None, cwd=None, **settings):
    """Run a command to its end. Keywords become RISKRACE_* variables."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=input, cwd=cwd, env=environment(**settings), capture_output=True, text=True)


def replayed(*arguments, **keywords):
    """The status document of a replay that must succeed."""
    result = riskrace("replay", *arguments, "--json", **keywords)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def ndjson(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Daemon:
    """`with Daemon(folder, "--file", path, audit_rate=1) as daemon:` serves, with state and log in `folder`.

    Keywords become RISKRACE_* variables. `start` may be called again after `stop` or `kill`.
    `through` is a command that ends by executing its arguments.
    """

    def __init__(self, folder, *arguments, state=None, through=(), **settings):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.state = state or Path(folder) / "state"
        self._log = Path(folder) / f"daemon-{self.port}.log"
        listen = f"127.0.0.1:{self.port}"
        self._command = [*through, *COMMAND, "serve", "--listen", listen, "--state", self.state, *arguments]
        self._environment = environment(**settings)
        headers = {"Authorization": f"Bearer {settings['token']}"} if "token" in settings else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    def launch(self):
        with self._log.open("ab") as log:
            command = list(map(str, self._command))
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)

    def start(self):
        self.launch()
        eventually(self._answers, seconds=180)
        return self

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def get(self, route, **query):
        return self.http.get(route, params=query).raise_for_status().json()

    def post(self, route, body, **query):
        """`body` is a record, a list of them, or bytes. Returns the response, whatever its status."""
        content = body if isinstance(body, bytes) else ndjson(body) if isinstance(body, list) else json.dumps(body)
        return self.http.post(route, content=content, params=query)

    def status(self, **query):
        return self.get("/v1/status", **query)

    def status_at(self, examples, **query):
        """The status once the stream has that many examples."""
        return eventually(lambda: (status := self.status(**query))["examples"] >= examples and status)

    def metric(self, name, **labels):
        """The value of the one series that has these labels, or None."""
        from prometheus_client.parser import text_string_to_metric_families

        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        values = [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]
        assert len(values) <= 1, f"{len(values)} series match"
        return values[0] if values else None

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False
