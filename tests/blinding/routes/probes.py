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
    file = Recorded("download", "Downloaded 'wombat.csv'", 1, b"Wombat 9, probed", "text/plain")
    found = {"7": Found("works", "It says Wombat 9.", [file])}
    probing = add_findings(probe, planted.run.revisions.get(), found, log="numbat")
    return {"probe_id": probe.pk, "blob": probing.findings.get().evidence.get().blob}
