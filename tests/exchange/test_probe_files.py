"""A probe's script and the withheld share, in study files and rubric files."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.utils import timezone

from benchmark.probes.models import Probe
from benchmark.studies.models import Study
from grading.scoring import history
from grading.scoring.assignment import claims
from grading.studies import probes
from tests.support.factories import make_person, make_run, make_study
from tests.support.probes import SCRIPT, make_probe

STUDY = 'withheld_percent = {}\n[[tasks]]\nrubric = "retro-board"\nprobe = "probes/Board.py"\n'
SLOW = '{ file = "probes/Board.py", most_seconds = 1e9 }'
RUBRIC = '{}\n[[criteria]]\nkey = "3"\ntitle = "It opens"\n'


def test_a_study_file_names_a_script_and_the_share(run_import):
    saved = "\ufeff" + SCRIPT.replace("\n", "\r\n")
    said = run_import("study.toml", {"study.toml": STUDY.format(0), "probes/Board.py": saved})
    assert "1 probe" in said
    probe = Probe.objects.get()
    assert (probe.name, probe.script, probe.shown, probe.paused) == ("board", SCRIPT, True, False)
    assert Study.objects.get().withheld_percent == 0
    assert "Nothing to add" in run_import("study.toml")

    changed = {"study.toml": STUDY.format(50), "probes/Board.py": SCRIPT + "# Changed"}
    said = run_import("study.toml", changed)
    assert all(
        words in said for words in ("keeps its own probe", "for 0% of runs", "Nothing to add")
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"study.toml": STUDY.format(101)}, "whole number from 0 to 100"),
        ({"study.toml": STUDY.format("0.2")}, "whole number from 0 to 100"),
        ({"study.toml": STUDY.format("true")}, "whole number from 0 to 100"),
        ({"study.toml": STUDY.format(5).replace("Board", "no")}, "'probes/no.py' is not there"),
        ({"probes/Board.py": "def ("}, "Board.py: Line 1 is not valid Python"),
        ({"probes/Board.py": SCRIPT.replace('"3"', '"99"')}, "has no criterion '99'"),
        ({"study.toml": STUDY.format(5).replace('"probes/Board.py"', "3")}, "a table of fields"),
        ({"study.toml": STUDY.format(5).replace('"probes/Board.py"', SLOW)}, "from 10 to 7,200"),
    ],
)
def test_a_wrong_one_is_refused(run_import, files, message):
    sound = {"study.toml": STUDY.format(5), "probes/Board.py": SCRIPT}
    with pytest.raises(CommandError, match=message):
        run_import("study.toml", sound | files)
    assert not Study.objects.exists()


def test_a_rubric_s_script_comes_back_from_its_download(run_import, client_of):
    script = SCRIPT + 'QUOTED = """\\d \'\'\' \xa0é"""\n'
    rubric = RUBRIC.format('probe = { file = "p.py", most_seconds = 90 }')
    run_import("--rubric tasks/app.toml", {"tasks/app.toml": rubric, "tasks/p.py": script})
    study, other = Study.objects.get(), make_study("other")
    lead = make_person("lead", study, "lead", "grader")
    address = "/studies/retro/rubric/app.toml"
    download = client_of(lead).get(address).content

    client = client_of(make_person("second", other, "lead"))
    client.post(
        "/studies/other/rubric/",
        {"source": "file", "file": SimpleUploadedFile("app.toml", download)},
    )
    run_import("--rubric app.toml", {"app.toml": download}, study="third")
    probes = Probe.objects.filter(task__key="app").values_list("name", "script", "most_seconds")
    assert list(probes) == [("p", script, 90)] * 3
    lone = {"source": "file", "file": SimpleUploadedFile("lone.toml", rubric.encode())}
    assert "p.py&#x27; is not there" in client.post("/studies/other/rubric/", lone).text

    make_run(study, "a", files={"index.html": "An app"})
    claims.next_grading(study, lead, accepts_seal=True)
    assert b"probe" not in client_of(lead).get(address).content


def test_a_download_says_when_it_leaves_the_script_out(study, client_of):
    make_probe(study.tasks.get())
    study.tasks.get().criteria.filter(key="3").update(retired_at=timezone.now())
    client = client_of(make_person("lead", study, "lead"))
    text = client.get("/studies/retro/rubric/retro-board.toml").text
    assert text.endswith("its script tries criteria that are not here.\n")


def test_the_exported_history_has_no_script_and_no_settings_of_an_agent(study, exported):
    task, first = study.tasks.get(), {"agent": "codex", "agent_settings": {"model": "gpt-5"}}
    agent, script = make_probe(task, "model", "agent", **first), make_probe(task)
    probes.change_probe(agent, None, agent_settings={"model": "o3", "extra_prompt": "ForLeads"})
    probes.change_probe(script, None, script=SCRIPT + "# ForLeads")
    rows = exported(study, "history")
    assert [row["action"] for row in rows[-2:]] == ["changed a probe"] * 2
    assert "ForLeads" not in str(rows)
    history.record(study, None, "imported a bundle", before={"probes": [{"script": SCRIPT}]})
    assert exported(study, "history")[-1]["before"] == '{"probes": [{}]}'
