"""Sends a running server the requests that the workbench sends, with no browser, and times them."""

import json
import re
import secrets
import socket
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from pathlib import Path
from urllib.parse import urlencode

from websockets.sync.client import connect

STUDY = "/studies/retro"
KEYS = [str(number) for number in range(1, 15)]


def fill(installation, runs, graders):
    """Gives the installation a study and no engine. Returns what `large_study` prints."""
    installation.env["DOCKER_HOST"] = f"unix://{installation.folder}/none.sock"
    command = [sys.executable, "-m", "tests.support.large_study", str(runs), str(graders)]
    root = Path(__file__).parents[2]
    return json.loads(subprocess.check_output(command, env=installation.env, cwd=root))


def digests_in(html):
    return re.search(r'<div id="digests" hidden>([^<]*)', html)[1]


class Visitor:
    def __init__(self, server, cookies):
        self.server, self.cookies = server, dict(cookies)
        self.seconds = defaultdict(list)
        self.connection, self.last_used, self.socket = None, 0, None
        self._following = ExitStack()

    @property
    def headers(self):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return {"Origin": self.server.url, "Cookie": cookie}

    def request(self, name, path, body=None, headers=(), *, expect=200):
        if time.monotonic() - self.last_used > 4:  # The server closes an idle one after five.
            self.hang_up()
        self.connection = self.connection or HTTPConnection("127.0.0.1", self.server.port, 120)
        sent = {"Host": self.server.url.removeprefix("http://"), **self.headers, **dict(headers)}
        started = time.perf_counter()
        self.connection.request("GET" if body is None else "POST", path, body, sent)
        reply = self.connection.getresponse()
        reply.text = reply.read().decode()
        self.seconds[name].append(time.perf_counter() - started)
        self.last_used = time.monotonic()
        assert reply.status == expect, f"{name}: {reply.status} {reply.text[:300]}"
        for line in reply.headers.get_all("Set-Cookie", []):
            self.cookies |= {key: each.value for key, each in SimpleCookie(line).items()}
        return reply

    def follow(self, path):
        self.stop_following()
        opening = connect(
            self.server.url.replace("http", "ws", 1) + path,
            sock=socket.create_connection(("127.0.0.1", self.server.port)),
            additional_headers=self.headers,
            open_timeout=120,
            ping_interval=None,
            max_queue=None,
        )
        self.socket = self._following.enter_context(opening)

    def was_told(self, within):
        """Whether a notice comes in that time. Those that wait behind it count as the same."""
        told, deadline = False, time.monotonic() + within
        with suppress(TimeoutError):
            while True:
                left = 0 if told else max(0, deadline - time.monotonic())
                told |= json.loads(self.socket.recv(left))["event"] != "log"
        return told

    def stop_following(self):
        self._following.close()

    def hang_up(self):
        if self.connection:
            self.connection.close()
        self.connection = None

    def leave(self):
        self.stop_following()
        self.hang_up()


class Grader(Visitor):
    def __init__(self, server, cookies):
        super().__init__(server, cookies)
        self.versions = Counter()
        self.digests, self.awaits_app = "", False

    def arrive(self):
        self.page = self.request("list", f"{STUDY}/grade/").text
        return self

    def claim(self):
        form = dict(re.findall(r'<input type="hidden" name="(\w+)" value="(\w+)"', self.page))
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        body = urlencode(form).encode()
        reply = self.request("claim", f"{STUDY}/grade/next/", body, kind, expect=302)
        self.code = re.fullmatch(r"/grade/([\w-]+)/", reply.headers["Location"])[1]

    def open_next(self):
        self.stop_following()
        self.claim()
        self.page = self.request("open", f"/grade/{self.code}/").text
        self._take_in(self.page)
        self.follow(f"/sockets/grade/{self.code}/")
        self.refresh()

    def refresh(self):
        self._exchange("state")

    def _exchange(self, action, body=None, headers=()):
        headers = {"HX-Request": "true", "Shown-Parts": self.digests, **dict(headers)}
        reply = self.request(action, f"/grade/{self.code}/{action}/", body, headers)
        self._take_in(reply.text)

    def _take_in(self, html):
        self.digests = digests_in(html)
        if status := re.search(r'data-mode="container" data-status="([\w-]+)"', html):
            self.awaits_app = status[1] in ("queued", "building", "starting")

    def pause(self, until):
        """An open page fetches its state after each notice."""
        while self.was_told(until - time.monotonic()):
            self.refresh()
            if time.monotonic() > until:
                break

    def write(self, action, write_key=None, **fields):
        headers = {
            "Content-Type": "application/x-www-form-urlencoded;charset=UTF-8",
            "Idempotency-Key": write_key or secrets.token_hex(8),
            "X-CSRFToken": next(value for name, value in self.cookies.items() if "csrf" in name),
        }
        self._exchange(action, urlencode(fields).encode(), headers)

    def mark(self, key, write_key=None):
        fields = {"revision": 0, "mode": "container", "kind": "first-try"}
        self.write("mark", write_key, key=key, version=self.versions[self.code, key], **fields)
        self.versions[self.code, key] += 1
        if self.awaits_app:
            self.refresh()
