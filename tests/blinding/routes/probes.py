from benchmark.probes.findings import Found, Recorded
from tests.support.probes import add_findings, make_probe

CLASSES = {
    "configuration": """probes misses probe-file read-script add-probe probe act-on-probe
        edit-probe try-probe delete-probe probing decide-miss pause-probes"""
}
NAMING = "misses probe-file probe edit-probe probing"


def plant(planted):
    """A probe that is only measured, which has passed what a grader failed."""
    probe = make_probe(planted.run.task, "numbat", shown=False)
    # The same as a grader downloads in `evidence.plant`, so that every route's `file` finds it.
    content = b"Wombat 9, quokka_run_7, token numbat7Xq2Lm9Rt4Vb8"
    file = Recorded("download", "Downloaded 'wombat.csv'", 1, content, "text/plain")
    found = {"7": Found("works", "It says Wombat 9.", [file])}
    probing = add_findings(probe, planted.run.revisions.get(), found, log="numbat")
    return {"probe_id": probe.pk, "blob": probing.findings.get().evidence.get().blob}
