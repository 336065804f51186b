"""Run by .ci/check-wheel, with the Python of an installation that has no checkout beside it."""

import os
import re
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

PROGRAM = Path(sys.executable).with_name("firsttry")
ENV = os.environ | {"FIRSTTRY_HOME": "home", "DOCKER_HOST": "unix:///no/engine.sock"}
PAGES = ["/", "/api/v1/docs", "/studies/live/runs/", "/studies/simulated/report/"]


class Visitor:
    def __init__(self, link):
        self.site, self.cookies = urlsplit(link), {}
        form = re.findall(r'type="hidden" name="(\w+)" value="(\w+)"', self.get(self.site.path))
        self.get(self.site.path, urlencode(form))

    def get(self, path, form=None):
        cookies = "; ".join(map("=".join, self.cookies.items()))
        headers = {"Host": self.site.netloc, "Cookie": cookies}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection = HTTPConnection("127.0.0.1", self.site.port, timeout=60)
        connection.request("POST" if form else "GET", path, form, headers)
        reply = connection.getresponse()
        assert reply.status == (302 if form else 200), (path, reply.status)
        for line in reply.headers.get_all("Set-Cookie", []):
            self.cookies.update([line.partition(";")[0].split("=", 1)])
        return reply.read().decode(errors="replace")


def check(link):
    lead = Visitor(link)
    files = {each for page in PAGES for each in re.findall(r'"(/static/[^"]+)"', lead.get(page))}
    assert any("plotly" in each for each in files)
    assert all(lead.get(each.partition("#")[0]) for each in files)
    deadline = time.monotonic() + 120
    while not re.search(r"<td.*?Ready", lead.get("/studies/live/launches/"), re.S):
        assert time.monotonic() < deadline, "No demo app has started."
        time.sleep(0.5)
    print(f"Python {sys.version.split()[0]}: {len(PAGES)} pages, {len(files)} files and an app.")


assert re.fullmatch(rb"\d+\.\d+\.\d+\s+", subprocess.check_output([PROGRAM, "--version"]))
command = [PROGRAM, "demo", "--port", "0"]
with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE, text=True) as demo:
    try:
        next(line for line in demo.stdout if line.startswith("As lead"))
        check(next(demo.stdout).strip())
    finally:
        demo.terminate()
