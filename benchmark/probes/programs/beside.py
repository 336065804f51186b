"""A browser that finds the app where a person who had started it would: on localhost."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from benchmark.sandbox.runtimes.forwarder_program import hold

LOCAL_HOSTS = ("localhost", "*.localhost", "127.0.0.1", "0.0.0.0", "::1")


@contextmanager
def browser_for(order: dict[str, Any]) -> Iterator[Browser]:
    for port, target in order["ports"].items():
        for host in ("127.0.0.1", "::1"):
            hold(host, int(port), target)
    # A person's browser does not know the services by name. And a closed network is slow to say no.
    unknown = order["service_names"] if order["outbound"] else ["*"]
    rules = [f"MAP {name} ~NOTFOUND" for name in unknown] + [f"EXCLUDE {h}" for h in LOCAL_HOSTS]
    ports = ",".join({str(order["port"]), *order["ports"]} - {"0"})
    with sync_playwright() as playwright:
        # Without Debian's, Playwright looks for its own, which an operator's image may have.
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium"),
            args=[
                f"--host-resolver-rules={','.join(rules)}",
                f"--explicitly-allowed-ports={ports}",
            ],
        )
