"""Starts agent-supra's server on loopback, and talks to it or to Headway's."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from measuring import INSTALLS, require

SUPRA = INSTALLS / "agent-supra/bin"


class Api(NamedTuple):
    port: int
    key: str

    def timed(self, path, body=None):
        """The answer, and the seconds that it took. Making and reading the JSON is not counted."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.connect()
            started = time.perf_counter()
            connection.request("POST" if data else "GET", path, data, headers)
            response = connection.getresponse()
            answer = response.read()
            seconds = time.perf_counter() - started
        require(response.status < 300, f"{path} answered {response.status} {answer[:300]!r}")
        return json.loads(answer), seconds

    def ask(self, path, body=None):
        return self.timed(path, body)[0]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, environment):
    """Runs a server in a folder of its own, from when it listens until the block ends."""
    folder = tempfile.mkdtemp()
    log = Path(folder, "log")
    command = [*command, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not _is_listening(port):
            require(server.poll() is None and time.monotonic() < deadline, f"no server: {log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def supra_server(**settings):
    """Its API, on SQLite. Processes that start inside the block find the server and a key in their environment."""
    port = free_port()
    url = os.environ["AGENT_SUPRA_URL"] = f"http://127.0.0.1:{port}"
    settings |= {"BASE_URL": url, "RATE_LIMIT_EVENTS_PER_MIN": "100000000"}
    with serving([SUPRA / "agent-supra", "serve"], port, settings):
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        _submit(browser, f"{url}/signup", email="bench@example.com", password="a-made-up-password")
        key = re.search(r"as_live_[\w-]{30,}", _submit(browser, f"{url}/app/keys", name="bench"))[0]
        os.environ["AGENT_SUPRA_API_KEY"] = key
        yield Api(port, key)


def _submit(browser, url, **fields):
    token = re.search(r'name="csrf" value="([^"]+)"', browser.open(url).read().decode())[1]
    return browser.open(url, urllib.parse.urlencode({"csrf": token, **fields}).encode()).read().decode()


def supra_events(api, run_id, kind):
    return [event for event in api.ask(f"/v1/runs/{run_id}/timeline")["events"] if event["type"] == kind]
