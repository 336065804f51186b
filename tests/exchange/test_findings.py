"""Outside findings by table, and the table of findings that is exported."""

import json

import pytest
from django.core.management import CommandError

from benchmark.artifacts import store
from benchmark.probes.findings import Found
from benchmark.probes.models import Finding, FindingEvidence, Probe
from benchmark.studies.models import Study
from grading.exchange.exports.actions import export
from grading.exchange.exports.formats import FORMATS
from grading.exchange.imports.finding_columns import result_from
from grading.scoring import imported_gradings, misses
from grading.scoring.models import Mark
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.probes import add_findings, make_probe

FILES = {"index.html": "A board"}
HEAD = "run,criterion,finding,why\n"


@pytest.fixture
def runs(study):
    return [make_run(study, name, {"model": "Zephyr"}, files=FILES) for name in "ab"]


@pytest.fixture
def send(run_import):
    return lambda text, how="--findings", **more: run_import(
        f"{how} t.csv", {"t.csv": text}, **more
    )


def found(slug="retro", **only):
    rows = Finding.objects.filter(probing__probe__task__study__slug=slug, **only)
    rows = rows.values_list("probing__revision__run__name", "criterion__key", "result", "why")
    return {(run, key): (result, why) for run, key, result, why in rows}


def corrected(run, name):
    """A grading whose correction has made revision 1."""
    grading = make_submitted(run, grader=make_person(name, run.study, "grader"))
    artifact = store.save_contents({"index.html": name.encode()})
    return grading, run.revisions.create(artifact=artifact, number=1, owner=grading.owner_key)


def table_of(study, table, format="csv", **options):
    return b"".join(export(study, table, format, **options))


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("works", "works,Pass,PASSED,true,OK,yes,success,✅,1,1.0,expected"),
        ("fails", "fails,fail,Failed,FALSE,no,failure,❌,0,not ok"),
        ("unknown", "unknown,error,ERRORED,skip,skipped,timedOut,timed-out,N/A,not run,flaky"),
        (None, "first-try,after-one-correction,broken,partial,2,3,x,passable"),
    ],
)
def test_the_words_of_harnesses(result, words):
    assert {word: result_from(word) for word in words.split(",")} == dict.fromkeys(
        words.split(","), result
    )


def test_a_later_table_replaces_only_what_it_names(study, runs, send, everything):
    table = (
        HEAD + "a,3,passed,It opens.\na,13,error,\x1b[31mNo file\x1b[0m\nb,Home page?,,\nb,3,ok,"
    )
    said = send(table, "")
    assert "1 probe, 3 findings" in said
    assert "outside for retro-board (shown to graders): 2 works, 0 fails, 1 unknown" in said
    assert "blank finding are skipped: 1" in said
    assert not study.gradings.exists()
    before = everything()
    assert "Nothing to add" in send(table)
    assert "Nothing to add" in send("run,criterion,finding\na,3,true")
    assert everything() == before

    assert "1 finding, 1 replaced finding" in send(HEAD + "a,13,pass,\nb,13,fail,It is empty.")
    assert found() == {
        ("a", "3"): ("works", "It opens."),
        ("a", "13"): ("works", ""),
        ("b", "3"): ("works", ""),
        ("b", "13"): ("fails", "It is empty."),
    }
    assert "(measured, and not shown" in send(
        "run,criterion,finding\na,3,no", "--probe Nightly --findings"
    )
    assert list(Probe.objects.values_list("name", "kind", "shown")) == [
        ("outside", "outside", True),
        ("Nightly", "outside", False),
    ]


def test_what_depends_on_a_failure_is_unknown_across_tables(runs, send):
    send(HEAD + "a,7,pass,Moved.")
    table = HEAD + "a,6,fail,No card.\na,8,fail,No comment."
    assert "depend on one that fails: 1" in send(table)
    behind = ("unknown", "It depends on criterion 6, which fails.")
    assert found() == {("a", "6"): ("fails", "No card."), ("a", "7"): behind, ("a", "8"): behind}
    assert "Nothing to add" in send(table)
    send(HEAD + "a,6,pass,\na,7,pass,")
    assert found()["a", "7"] == ("works", "")
    assert found()["a", "8"][0] == "unknown"
    assert "which fails" not in found()["a", "8"][1]


def test_a_harness_s_own_report_is_read(runs, run_import):
    tests = [
        {"app": "a", "test": "3", "status": "passed", "mode": "headless", "error": None},
        {"app": "a", "test": "13", "status": "failed", "error": "expected 1 to be 2 " * 200},
        {"app": "b", "test": "3", "status": "timedOut", "error": "30 s"},
        {"app": "b", "test": "3", "status": "skipped", "error": "No button"},
    ]
    files = {"report.json": json.dumps({"results": tests})}
    assert "not read: mode" in run_import("--findings report.json", files)
    assert found()["b", "3"] == ("unknown", "30 s No button")
    assert found()["a", "13"][1].endswith("[cut]")
    assert "Nothing to add" in run_import("--findings report.json")


@pytest.mark.parametrize(
    ("how", "table", "message"),
    [
        ("--grades", "run,criterion,finding\na,1,works", "a finding is never a mark"),
        ("--grades", "run,probe,criterion,finding\na,ci,1,pass", "never a mark"),
        ("--findings", "run,criterion,grader,outcome\na,1,ann,pass", "a mark is no finding"),
        ("--findings", "run,criterion,mark\na,1,pass", "a mark is no finding"),
        ("", "run,criterion,result\na,1,pass\na,2,pass", "as the grades or the findings"),
        ("--findings", "run,criterion,outcome\na,1,first-try", "'first-try' is not a finding"),
        ("--findings", "run,criterion,status\na,1,0", "'0' is not a finding"),
        ("--findings", "run,finding\na,pass", "no 'criterion' column"),
        ("--findings", HEAD + "a,9,pass,", "'9' is not a criterion"),
        ("--findings", HEAD + "c,1,pass,", "there is no run 'c'"),
        ("--findings", HEAD + "a,1,pass,\na,1,fail,", "differs from the one in row 2"),
        ("--findings", HEAD + "a,1,maybe,\n" * 50, "not a finding in 45 more rows"),
        ("--findings", "run,criterion,finding,revision\na,1,ok,9f3c", "not a revision's number"),
        ("--findings", "run,criterion,finding,revision\na,1,ok,1", "has no revision 1"),
        ("--findings", "run,criterion,finding,probe\na,1,ok,!", "cannot be a probe's name"),
        (
            "--findings",
            "run,criterion,finding,probe\n" + "".join(f"a,1,ok,p{n}\n" for n in range(21)),
            "over 20 probes",
        ),
        ("--probe ci --grades", "run,criterion,outcome\na,1,pass", "no table of its findings"),
    ],
)
def test_a_table_that_is_wrong_or_of_the_other_kind_changes_nothing(
    db, send, everything, how, table, message
):
    make_run(make_study(scale="pass-fail"), "a", files=FILES)
    before = everything()
    with pytest.raises(CommandError, match=message):
        send(table, how)
    assert everything() == before


def test_a_table_of_marks_may_call_its_notes_findings(db, send):
    make_run(make_study(scale="pass-fail"), "a")
    send("run,criterion,grader,outcome,finding,findings\na,1,ann,fail,Blank page,Many", "--grades")
    assert (Mark.objects.get().outcome, Finding.objects.count()) == ("fail", 0)


@pytest.mark.parametrize(
    ("table", "is_doubted"),
    [
        ("run,criterion,finding,grader\na,1,fail,ann", False),
        ("run,criterion,outcome,probe\na,1,fail,Tried twice", True),
        ("run,probe,1\na,on,fail", True),
        ("probe,criterion,outcome\non,1,fail", False),
    ],
)
def test_a_table_of_marks_may_use_the_words_of_probes(db, send, table, is_doubted):
    make_run(make_study(scale="pass-fail"), "a", {"probe": "on"} if table[0] == "p" else None)
    assert ("--findings" in send(table, "--grades")) == is_doubted
    assert (Mark.objects.get().outcome, Finding.objects.count()) == ("fail", 0)


def test_a_correction_s_revision_goes_by_its_number_and_grading(runs, send):
    (first, revision), table = corrected(runs[0], "ann"), "run,revision,criterion,finding\na,1,3,ok"
    send(table)
    assert revision.probings.get().findings.get().result == "works"
    second, other = corrected(runs[0], "bo")
    with pytest.raises(CommandError, match=f"g-{first.uid}.*'grading' column"):
        send(table)
    send(f"run,revision,grading,criterion,finding\na,1E+00,g-{second.uid},3,fail")
    assert other.probings.get().findings.get().result == "fails"
    assert revision.probings.get().findings.get().result == "works"


@pytest.mark.parametrize("kind", ["script", "agent"])
def test_no_table_changes_a_script_s_or_an_agent_s_findings(runs, send, everything, kind):
    probe = make_probe(runs[0].task, "ours", kind, agent="codex" * (kind == "agent"))
    add_findings(probe, runs[0].revisions.get(), {"3": "works"}, evidence=True)
    before = everything()
    for row in ("a,3,fails,OURS,", "b,3,works,ours,", f"a,3,fails,ours,{kind}"):
        with pytest.raises(CommandError, match="no table changes its findings"):
            send(f"run,criterion,finding,probe,probe_kind\n{row}")
    assert everything() == before
    exported = f"run,criterion,finding,probe,probe_kind\nb,3,works,ours,{kind}"
    assert "go to 'ours-imported'" in send(exported)
    assert "Nothing to add" in send(exported)
    assert list(found(probing__probe=probe)) == [("a", "3")]
    assert FindingEvidence.objects.count() == 2


@pytest.fixture
def probed(study, runs):
    script, agent = make_probe(runs[0].task, "ours"), make_probe(runs[0].task, "zephyr", "agent")
    delivered, (_, fixed) = runs[0].revisions.get(), corrected(runs[0], "ann")
    why = '=HYPERLINK("x") by Zephyr,\nwith sk-ant-api03-' + "aB3dE5" * 8
    add_findings(script, delivered, {"3": "works", "6": Found("fails", why), "7": "works"})
    add_findings(script, fixed, {"6": "works"}, seconds=12.5)
    add_findings(agent, runs[1].revisions.get(), {"3": "unknown"}, cost=0.25, mode="dev")
    trial = script.probings.create(revision=runs[1].revisions.get(), trial=True, status="done")
    trial.findings.create(criterion=runs[0].task.criteria.first(), result="fails")
    return study


def test_the_exported_table(probed, exported):
    rows, uid = exported(probed, "findings"), probed.gradings.get().uid
    assert [list(row.values())[:5] for row in rows] == [
        ["a", "0", "ours", "3", "works"],
        ["a", "0", "ours", "6", "fails"],
        ["a", "0", "ours", "7", "unknown"],
        ["a", "1", "ours", "6", "works"],
        ["b", "0", "zephyr", "3", "unknown"],
    ]
    assert rows[1]["why"] == '\'=HYPERLINK("x") by Zephyr,\nwith SECRET_REMOVED'
    assert (rows[0]["grading"], rows[3]["grading"], rows[3]["seconds"]) == ("", f"g-{uid}", "12.5")
    assert [row["model_labelled"] for row in rows] == ["false"] * 4 + ["true"]
    assert (rows[4]["probe_kind"], rows[4]["cost"], rows[4]["mode"]) == ("agent", "0.25", "dev")
    blinded = exported(probed, "findings", blinded=True)
    assert len(blinded) == 5
    assert not {"cost", "seconds"} & blinded[0].keys()
    assert not [word for word in ("zephyr", uid) if word in str(blinded).lower()]
    assert {row["run"] for row in blinded} == {
        row["run"] for row in exported(probed, "runs", blinded=True)
    }
    assert exported(probed, "findings", where={"model": [""]}) == []


@pytest.mark.parametrize("format", FORMATS)
def test_the_exported_table_imports_again(probed, run_import, everything, exported, format):
    name, before = f"findings.{format}", everything()
    files = {name: table_of(probed, "findings", format), "runs.csv": table_of(probed, "runs")}
    assert run_import(name, files) == "Nothing to add: retro already has all of this.\n"
    assert everything() == before

    words = f"runs.csv --rubric retro-board --findings {name}"
    assert "gradings that this study lacks: 1" in run_import(words, study="copy")
    kept = ("run", "probe", "criterion", "finding", "why", "model_labelled", "mode")
    expected = [row for row in exported(probed, "findings") if row["revision"] == "0"]
    copied = exported(Study.objects.get(slug="copy"), "findings")
    assert [[row[n] for n in kept] for row in copied] == [
        [row[n] for n in kept] for row in expected
    ]
    assert "Nothing to add" in run_import(words, study="copy")
    assert Probe.objects.get(task__study__slug="copy", kind="agent").paused


def test_a_run_that_had_only_findings_can_still_get_its_artifact(study, send, run_import):
    run = make_run(study, "a")
    send(HEAD + "a,3,pass,")
    files = {"runs/a/index.html": "A board", "runs/b/index.html": "Another"}
    assert "2 artifacts" in run_import("runs", files)
    revision = run.revisions.get()
    assert [each.path for each in store.entries(revision.artifact)] == ["index.html"]
    assert revision.probings.filter(probe__name="outside").get().findings.count() == 1
    assert "Nothing to add" in run_import("runs")


def test_a_miss_is_noticed_whether_the_marks_or_the_findings_come_first(study, runs, send):
    make_submitted(runs[0], {"6": "broken"})
    send(HEAD + "a,6,pass,\nb,7,pass,\nb,8,pass,")
    send("run,criterion,outcome\nb,7,broken\nb,8,first-try", "--grades")
    assert [each.criterion.key for each in misses.waiting(study)] == ["6", "7"]


def test_assisted_marks_never_pass_for_independent_ones(study, runs, run_import, send, exported):
    shown = make_submitted(runs[0], findings="shown")
    shown.marks.filter(criterion__key="3").update(finding_shown="works")
    make_submitted(runs[1], findings="withheld")
    shown.ratings.create(scale=shown.run.task.rating_scales.first(), value=4)

    def aid(slug):
        rows = exported(Study.objects.get(slug=slug), "marks")
        return [(row["findings"], row["assisted"], row["finding_shown"]) for row in rows]

    assert aid("retro")[1:3] == [("shown", "false", ""), ("shown", "true", "works")]
    assert [row["findings"] for row in exported(study, "gradings")] == ["shown", "withheld"]
    files = {f"{name}.csv": table_of(study, name) for name in ("runs", "marks", "ratings")}
    run_import("runs.csv --rubric retro-board --grades marks.csv", files, study="copy")
    assert aid("copy") == aid("retro")
    assert "Nothing to add" in run_import("--grades marks.csv", study="copy")

    # The gradings are there already, from tables that do not say.
    run_import("runs.csv --rubric retro-board --ratings ratings.csv", study="later")
    send("run,criterion,grader,outcome\na,3,sheet,first-try", "--grades", study="later")
    run_import("--grades marks.csv", study="later")
    assert aid("later") == aid("retro")

    head = "run,criterion,grader,outcome,findings,assisted\n"
    assert "only if it was also blind" in send(head + "b,1,cy,broken,withheld,", "--grades")
    with pytest.raises(CommandError, match="both shown to 'x' and withheld"):
        send(head + "a,1,x,broken,withheld,yes", "--grades")
    with pytest.raises(CommandError, match="the study has them shown"):
        send(head + "a,1,sheet,first-try,withheld,", "--grades")
    send(head + "a,1,ann,broken,,\na,2,other,broken,,yes", "--grades")
    imported_gradings.merge_graders(study, "other", "ann", actor=None)
    assert study.gradings.get(grader_name="ann").findings == "shown"


def test_only_a_study_with_a_probe_shows_their_table_and_columns(study, client_of):
    client = client_of(make_person("exporter", study, "exporter"))
    page = client.get("/studies/retro/export/").text.lower()
    assert not [word for word in ("finding", "probe", "assisted") if word in page]
    make_probe(study.tasks.get())
    page = client.get("/studies/retro/export/").text
    assert all(word in page for word in ("findings.csv", "finding_shown"))
