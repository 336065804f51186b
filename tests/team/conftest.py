"""A team's processes, on the test's own database and data folder."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection

from benchmark.jobs.registry import handlers
from grading.site import services
from tests.support.servers import PROGRAM, wait_for
from tests.support.services import free_port, start_nginx, start_redis

NAME = "firsttry.localhost"


class Team:
    def __init__(self, folder):
        self.folder, self.redis, self.port = folder, start_redis(folder), free_port()
        self.url = f"https://{NAME}:{self.port}"
        self._server = urlsplit(os.environ["FIRSTTRY_TEST_DATABASE_URL"])
        database = self._server._replace(path=connection.settings_dict["NAME"])
        self.env = os.environ | {
            "FIRSTTRY_DATABASE_URL": database.geturl(),
            "FIRSTTRY_REDIS_URL": self.redis.url,
            "FIRSTTRY_URL": self.url,
            "FIRSTTRY_LEASE_SECONDS": "6",
        }
        del self.env["DJANGO_ALLOW_ASYNC_UNSAFE"]
        self.program = PROGRAM
        self.processes, self.services = [], [self.redis]

    def run(self, *arguments, **variables):
        env = self.env | variables
        return subprocess.run([*self.program, *arguments], env=env, capture_output=True, text=True)

    def _start(self, *arguments, **variables):
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.program, *arguments], env=self.env | variables, stdout=output, stderr=output
            )
        process.log = log
        self.processes.append(process)
        return process

    def worker(self, name, *options, **variables):
        return self._start("worker", "--name", name, *options, **variables)

    def web(self):
        port = free_port()
        process = self._start("serve", "--port", str(port))
        process.port = port
        return process

    def behind_nginx(self, *webs):
        ports = [web.port for web in webs]
        self.services.append(start_nginx(self.folder, NAME, self.port, ports))

    def wait_until_up(self):
        def is_up(process):
            assert process.poll() in (None, -9), process.log.read_text()
            return re.search(r"Ctrl\+C stops it", process.log.read_text())

        wait_for(lambda: all(map(is_up, self.processes)))

    @contextmanager
    def database_away(self):
        """It ends every connection, and refuses new ones."""
        name = connection.settings_dict["NAME"]
        connection.close()
        with psycopg.connect(self._server._replace(path="postgres").geturl()) as admin:
            admin.autocommit = True
            admin.execute(f'ALTER DATABASE "{name}" ALLOW_CONNECTIONS false')
            try:
                ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
                admin.execute(ending, [name])
                yield
            finally:
                admin.execute(f'ALTER DATABASE "{name}" ALLOW_CONNECTIONS true')

    def logged(self, process):
        lines = process.log.read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    def end(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.wait(60)
            lines = process.log.read_text().splitlines()
            print(process.log.name, *(each for each in lines if '"info"' not in each), sep="\n")
        for service in self.services:
            service.stop()


@pytest.fixture
def team(transactional_db, settings, tmp_path):
    if connection.vendor != "postgresql":
        pytest.skip("Name a PostgreSQL database in FIRSTTRY_TEST_DATABASE_URL.")
    # Beside Playwright's event loop a test has another connection, so `database_away` may have
    # ended this one without closing it.
    connection.close()
    handlers()  # Loaded under a team's settings, they would give later tests a team's upkeep.
    team = Team(tmp_path)
    settings.TEAM, settings.REDIS_URL, settings.URL = True, team.redis.url, team.url
    settings.CHANNEL_LAYERS = {
        "default": services.channel_layer(team.redis.url, settings.INSTALLATION_ID)
    }
    yield team
    team.end()
