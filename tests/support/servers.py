"""The real server: in a thread on the test's database, or as a process on a folder of its own."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import pytest
from django.conf import settings
from django.test import Client

from tests.support import engine

# On an overloaded machine no app is blamed, and other tests may be running.
_AT_REST = "import os; os.getloadavg = lambda: (0, 0, 0)"
PROGRAM = [sys.executable, "-c", f"{_AT_REST}; from grading.site.cli import main; main()"]


def wait_for(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


@dataclass
class LiveServer:
    url: str
    port: int

    def sign_in(self, page, person):
        client = Client()
        client.force_login(person)
        name = settings.SESSION_COOKIE_NAME
        cookie = {"name": name, "value": client.cookies[name].value, "secure": True}
        page.context.add_cookies([{**cookie, "domain": settings.DASHBOARD_HOST, "path": "/"}])
        return page


@pytest.fixture
def live(transactional_db):
    from benchmark.jobs.models import Job
    from grading.installation import addresses
    from grading.site.server import Server, listen

    listener = listen("127.0.0.1", 0)
    ready = threading.Event()
    server = Server(on_ready=ready.set)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    assert ready.wait(30)
    yield LiveServer(addresses.dashboard_url(), listener.getsockname()[1])
    server.should_exit = True
    thread.join()
    # A job still running would write into the next test's database.
    wait_for(lambda: not Job.objects.filter(state=Job.State.RUNNING).exists(), 120)


class Installation:
    """A data folder, and `firsttry` run on it as a user would."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, "FIRSTTRY_HOME": str(folder / "home")}
        self.program = PROGRAM
        self.servers = []

    def run(self, *arguments, check=True):
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8")
        assert not check or done.returncode == 0, done.stderr
        return done

    def start(self, command="serve", port=0):
        """Returns the process, with its `url` and the `output` that it gave on starting."""
        log = self.folder / f"server-{len(self.servers)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.program, command, "--port", str(port)],
                env=self.env,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self.servers.append(process)

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"is at (http://\S+:(\d+))/", log.read_text())

        found = wait_for(address)
        process.url, process.port, process.output = found[1], int(found[2]), log.read_text()
        process.log = log
        return process

    def ids(self):
        paths = self.folder.rglob("installation.json")
        return [json.loads(path.read_text())["id"] for path in paths]


@pytest.fixture
def installation(tmp_path, request):
    installation = Installation(tmp_path)
    yield installation
    for process in installation.servers:
        process.terminate()
        process.wait(60)
    if request.node.get_closest_marker("engine"):
        for installation_id in installation.ids():
            engine.remove_everything_of(installation_id)
