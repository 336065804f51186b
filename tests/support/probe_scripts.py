"""Runs a probe's script in a browser of this process, against a plain address."""

import json
from collections import deque

from playwright.sync_api import expect

from benchmark.artifacts.secret_scan import Secrets
from benchmark.probes import answers, visit
from benchmark.probes.programs import app, script


class Server:
    """Stands where the worker does, and checks each finding as it would."""

    def __init__(self, restart):
        self.found, self.fault = {}, ""
        self._restart, self._replies = restart, deque()
        self._reader = answers.Reader(Secrets([]))

    def say(self, message):
        message = json.loads(json.dumps(message))
        if message["type"] == "finding":
            answer = answers.Answer.model_validate(message)
            self.found[answer.key] = self._reader.found_in(answer)
            self._replies.append({"result": answer.result})
        elif message["type"] == "restart":
            self._replies.append({"why_not": self._restart() or ""})
        elif message["type"] == "fault":
            self.fault = message["why"]

    def hear(self):
        return self._replies.popleft()


def run_script(browser, source, address, criteria, *, restart=lambda: "", **order):
    """Gives a `Found` by criterion key. The criteria need not be saved.

    `restart` returns once the app answers again, or else says why it does not.
    """
    usual = {"mode": "container", "started": {"container": True, "dev": True}}
    order = visit.order_for(criteria) | usual | order | {"address": address, "script": source}
    server, before = Server(restart), set(browser.contexts)
    expect.set_options(timeout=app.ACTION_SECONDS * 1000)
    try:
        script.run(app.App(browser, order, server), order, server)
    finally:
        expect.set_options(timeout=20_000)
        for context in set(browser.contexts) - before:
            context.close()
    assert not server.fault, server.fault
    return server.found
