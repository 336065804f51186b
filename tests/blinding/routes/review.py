"""Findings that the graders at work are shown. Their routes are in workbench.py."""

import re

from benchmark.probes.findings import Found, Recorded
from tests.support.pictures import WEBP
from tests.support.probes import add_findings, make_probe
from tests.support.routes import client_for

CLASSES = {}
NAMES = "Wombat 9, quokka_run_7, token numbat7Xq2Lm9Rt4Vb8"


def plant(planted):
    run = planted.run
    run.task.probes.update(shown=False)
    agent = {"agent": "claude-code", "agent_settings": {"model": "numbat"}}
    probe = make_probe(run.task, "numbat-reviewed", "agent", **agent)
    recorded = [
        *(Recorded(kind, f"{kind}: {NAMES}", 1) for kind in ("step", "console", "request")),
        Recorded("picture", f"picture: {NAMES}", 1, WEBP, "image/webp"),
        Recorded("download", "Downloaded 'wombat-9.csv'", 1, f"{NAMES}\n".encode(), "text/plain"),
    ]
    found = {"1": Found("fails", f"why: {NAMES}", recorded)}
    add_findings(probe, run.revisions.get(number=0), found, log="numbat", fault="numbat")
    run.gradings.filter(state="open").update(findings="shown")

    for who, own in planted.own.items():
        page = client_for(planted.people[who]).get(f"/grade/{own['code']}/findings/")
        download = re.search(r'/findings/(\w+)/" target="_blank"', page.text)
        own["finding_file"] = download[1] if download else "none"
    return {}
