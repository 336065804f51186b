from pathlib import Path
from textwrap import dedent

from django.utils import timezone

from benchmark.jobs.models import Job
from benchmark.probes import actions
from tests.sandbox.support import revision_of
from tests.support.factories import do_jobs

IMPORTS = "from firsttry_probe import DidNotRestart, criterion, fails, unknown, works\n"
DOCKERFILE = """FROM python:3.12-slim
WORKDIR /app
COPY server.py ./
EXPOSE 8000
CMD ["python", "server.py", "0.0.0.0"]
"""
SERVER = (Path(__file__).parent / "notes_app.py").read_text()
NOTES = {"server.py": SERVER, "Dockerfile": DOCKERFILE}


def script(body):
    return IMPORTS + dedent(body).lstrip("\n")


def do_all_but_pictures():
    do_jobs("build")
    Job.objects.filter(name="probes.take-picture").delete()
    do_jobs()
    assert not list(Job.objects.values("name", "error"))


def probed(probe, revision, **how):
    actions.ask_for(probe, [revision], **how)
    do_all_but_pictures()
    return probe.probings.get(revision=revision, trial=False)


def findings_of(probing):
    return {each.criterion.key: (each.result, each.why) for each in probing.findings.all()}


def evidence_of(probing, key):
    evidence = probing.findings.get(criterion__key=key).evidence
    return [(each.pane, each.kind, each.text) for each in evidence.all()]


def with_smoke_result(task, status="ready", name=None, **fields):
    """A revision whose smoke test has that result, though nothing was built."""
    revision = revision_of(task.study, NOTES, name)
    revision.smoke_tests.create(
        mode="container", status=status, **{"finished_at": timezone.now()} | fields
    )
    return revision
