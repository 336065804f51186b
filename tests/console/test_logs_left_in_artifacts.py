"""An earlier version left the logs of agents that it did not know in the artifact."""

import pytest

from benchmark.artifacts.removals import Reason, Removal, Removed
from benchmark.artifacts.store import Entry
from benchmark.artifacts.stored_logs import logs_in
from grading.blinding.documents import Documentation
from grading.scoring.stored_logs import read_stored_logs
from grading.studies import putting_back
from tests.exchange.conftest import run_import  # noqa: F401
from tests.support import more_agents as logs
from tests.support.factories import make_run
from tests.support.transcripts import SAMPLES, needs_samples, stored

APP = {"index.html": "<h1>Board</h1>", "README.md": "# Board"}
LOG = logs.opencode_stream(1).decode()


def test_it_becomes_the_transcript_and_is_kept_from_graders(study, as_lead):
    others = {
        "shared.md": "# Copilot CLI Session\n",
        "fixtures/a.jsonl": logs.opencode_stream(2).decode(),
    }
    run = make_run(study, "a", files=APP | {"out.jsonl": LOG} | others)
    for _ in range(2):
        read_stored_logs([run.pk])
    assert sorted(each.name for each in run.transcripts.all()) == ["out.jsonl", "shared.md"]
    assert run.usages.get().cost == logs.TURN
    documents = Documentation(run.revisions.get().artifact, study).contents()
    assert len(documents) == 1
    page = as_lead.get(f"/studies/{study.slug}/runs/{run.pk}/").text
    assert "out.jsonl, shared.md</span>. Graders cannot open it" in page


def test_aiders_history_was_left_out_unread(study, as_lead):
    run, file = make_run(study, "a", files=APP), stored(logs.aider(1), ".aider.chat.history.md")
    removal = Removal(file.name, Reason.AGENT, [Entry(file.name, file.blob, file.size)])
    run.revisions.update(removed=Removed("", [removal]).save())
    read_stored_logs([run.pk])
    assert run.transcripts.get().name == file.name
    page = as_lead.get(f"/studies/{study.slug}/runs/{run.pk}/").text
    assert ("At least $0.09" in page, "Aider rounds" in page) == (True, True)


def test_one_that_a_lead_has_put_back_is_the_apps(study, run_import):  # noqa: F811
    run_import("runs", {f"runs/a/{path}": text for path, text in (APP | {"b.jsonl": LOG}).items()})
    run = study.runs.get()
    revision = putting_back.put_back(run.revisions.get(), "b.jsonl", actor=None)
    read_stored_logs([run.pk])
    assert (run.transcripts.count(), logs_in(revision.artifact).unused) == (0, set())


@needs_samples
@pytest.mark.parametrize(
    ("name", "cost"), [("mini-swe.traj.json", 0.09), ("opencode.jsonl", 0.045)]
)
def test_importing_a_runs_folder_reads_it(study, run_import, name, cost):  # noqa: F811
    files = APP | {name: (SAMPLES.parent / "cases" / "transcripts" / name).read_text()}
    old = make_run(study, "old", files=files)
    run_import("runs", {f"runs/{run}/{p}": t for p, t in files.items() for run in ("old", "new")})
    new = study.runs.get(name="new")
    assert [run.usages.get().cost for run in (old, new)] == [cost, cost]
    assert [len(logs_in(run.revisions.get().artifact).unused) for run in (old, new)] == [1, 0]
