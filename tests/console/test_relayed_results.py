"""A relayed result is shown before it counts, and can be mended afterwards."""

import io
import re
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from benchmark.artifacts import store
from benchmark.studies.models import Study
from benchmark.transcripts.actions import keep_with_run
from grading.blinding.masking import HIDDEN
from grading.scoring import corrections, gradings, marks
from grading.scoring.assignment import claims
from tests.scoring.conftest import Work
from tests.support.factories import make_person, make_run, make_study
from tests.support.transcripts import claude_turn, lines, stored

APP = {"server.py": "print('old')", "README.md": "# App"}


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return SimpleUploadedFile("result.zip", packed.getvalue())


@pytest.fixture
def work(db):
    study = make_study(route="relay")
    make_run(study, "one", files=APP)
    work = Work(claims.next_grading(study, make_person("grader", study, "grader")))
    work.draft("7")
    work.pass_the_rest()
    corrections.send(work.grading)
    return work


@pytest.fixture
def upload(work, client_of):
    lead = client_of(make_person("lead", work.grading.study, "lead"))
    correction = work.grading.corrections.get()

    def upload(query="", confirm=None, **files):
        address = f"/studies/retro/corrections/{correction.pk}/{query}"
        fields = {"asked_of": correction.asked_of_id}
        page = lead.post(address, fields | files, follow=True).text
        if confirm is None:
            return page
        ticket = re.search(r'name="ticket" value="([^"]+)"', page)[1]
        fields |= {"do": "confirm", "ticket": ticket, **confirm}
        return lead.post(address, fields, follow=True).text

    return upload


def test_the_diff_comes_first_and_the_usual_slips_are_refused(work, upload):
    six = {f"run-{n}/{path}": text for n in range(6) for path, text in APP.items()}
    assert "holds 6 apps like this one" in upload(artifact=zipped(six))
    assert "source code" in upload(transcripts=SimpleUploadedFile("server.py", b"print()"))
    page = upload(artifact=zipped(APP | {"server.py": "print(42)"}))
    assert ("print(42)" in page, "README.md" in page) == (True, False)
    assert "Upload it again" in upload(confirm={"ticket": "made up"}, artifact=zipped(APP))
    assert work.states() == ["sent"]


def test_a_wrong_result_is_replaced_and_what_was_seen_of_it_counts_for_nothing(work, upload):
    upload(confirm={}, artifact=zipped(APP | {"server.py": "wrong"}))
    for key in ("7", "3"):
        work.do(marks.fails, key)
    assert "is changed" in upload("?amending", {}, artifact=zipped(APP | {"server.py": "right"}))
    revision = work.grading.revision
    assert store.read(store.entries(revision.artifact)[-1]) == b"right"
    assert (revision.parent.number, revision.run.revisions.count()) == (0, 2)
    assert (work.mark("3").outcome, work.mark("3").regression) == ("first-try", False)
    work.do(corrections.after_one_correction, "7")
    assert work.mark("7").outcome == "after-one-correction"


def test_a_transcript_is_added_or_replaced_after_submitting(work, upload):
    upload(confirm={}, artifact=zipped(APP), transcripts=SimpleUploadedFile("wrong.txt", b"Hello"))
    work.do(corrections.after_one_correction, "7")
    work.pass_the_rest()
    gradings.submit(work.grading)
    right = SimpleUploadedFile("right.jsonl", lines(*claude_turn(1)))
    upload("?amending", {"replacing": "on"}, transcripts=right)
    correction = work.grading.corrections.get()
    assert [each.name for each in correction.transcripts.all()] == ["right.jsonl"]
    assert correction.usage.output_tokens
    assert "is submitted" in upload("?amending", {}, artifact=zipped(APP))


def test_the_reply_is_read_from_the_transcript(work, upload, client_of):
    grading = work.grading
    correction, lead = (
        grading.corrections.get(),
        client_of(make_person("ada", grading.study, "lead")),
    )
    story = f"/studies/retro/runs/{grading.run_id}/"
    first, asked, later = (claude_turn(n) for n in (1, 2, 3))
    keep_with_run(grading.run, [stored(lines(*first))])
    upload(confirm={}, artifact=zipped(APP), transcripts=SimpleUploadedFile("a", lines(*first)))
    assert "The agent replied" not in lead.get(story).text

    def replace_with(*rows):
        upload("?amending", {"replacing": "on"}, transcripts=SimpleUploadedFile("b", lines(*rows)))
        return lead.get(story).text

    assert "The agent replied:</span> Reply 3" in replace_with(*first, *asked, *later)
    asked[0]["message"]["content"] = f"Please see to this.\n\n{correction.message}"
    asked[1]["message"]["content"][0]["text"] = "Claude has mended <it>."
    assert "</span> Claude has mended &lt;it&gt;." in replace_with(*first, *asked, *later)

    grader, workbench = client_of(grading.grader), reverse("workbench", args=[grading.code])
    assert "has mended" not in grader.get(workbench).text
    Study.objects.update(show_agent_reply=True)
    assert f"{HIDDEN} has mended" in grader.get(workbench).text
