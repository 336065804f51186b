"""Probes and their findings, without a browser to make them."""

import secrets

from benchmark.probes import findings
from benchmark.probes.findings import Found, Recorded
from tests.support.pictures import WEBP

SCRIPT = """from firsttry_probe import criterion, works


@criterion("3")
def home(app):
    app.pane(1).get_by_role("heading").first.wait_for()
    return works("The first page has a heading.")
"""


def make_probe(task, name="script", kind="script", **fields):
    """The task's first one is shown. It is paused, so that nothing starts unasked."""
    usual = {"shown": not task.probes.filter(shown=True).exists(), "paused": True}
    script = {"script": SCRIPT} if kind == "script" else {}
    return task.probes.create(name=name, kind=kind, **usual | script | fields)


def add_findings(probe, revision, results, *, evidence=False, **fields):
    """`results` has, by criterion key, `works`, `fails`, `unknown` or a whole `Found`."""

    def found(key, result):
        recorded = [
            Recorded("step", "Clicked 'Add card'", 1),
            Recorded("picture", "At the end", 1, WEBP + secrets.token_bytes(8), "image/webp"),
        ]
        return Found(result, f"Criterion {key}: {result}.", recorded * evidence)

    probing, _ = probe.probings.get_or_create(revision=revision, trial=False)
    whole = {k: each if isinstance(each, Found) else found(k, each) for k, each in results.items()}
    findings.store(probing, whole, **{"mode": "container", "version": probe.version} | fields)
    return probing
