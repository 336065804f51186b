"""A probe's findings, set against the marks of people who could not see them."""

import csv
import html
import io
import json
import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from benchmark.jobs.models import Job
from benchmark.probes import actions
from benchmark.studies.spend import Spend
from grading.demo.simulated import create_simulated_study
from grading.scoring import misses, rubric_changes
from grading.scoring.assignment import seals
from grading.studies.probes import confirm_criterion
from tests.reports.probed import graded, probed
from tests.support.disputes import decide
from tests.support.factories import make_person, make_run, make_study, make_submitted, make_task
from tests.support.probes import add_findings, make_probe

URL = "/studies/retro/report/"
CORRECTED = "after-one-correction"
COUNTS = ["caught", "missed", "unknown_on_failures"]
COUNTS += ["false_alarms", "agreed_passes", "unknown_on_passes"]


@pytest.fixture
def probe(study):
    return make_probe(study.tasks.get())


@pytest.fixture
def trust(report):
    return lambda *arguments, key="script": report(*arguments)["checks"]["probes"][key]


def counts(figures):
    return [figures[name] for name in COUNTS]


def known(numbers):
    return {name: number for name, number in numbers.items() if number}


def test_each_finding_is_counted_once_in_the_same_way_everywhere(
    probe, trust, report, client_of, lead
):
    alpha, beta = {"model": "Alpha"}, {"model": "Beta"}
    found = {"7": "fails", "12": "unknown", "13": "fails"}
    graded(probed(probe, "a", found, alpha), {"7": "broken", "12": CORRECTED, "14": "broken"})
    graded(probed(probe, "b", {"7": "unknown"}, beta), {"2": "broken"})
    graded(probed(probe, "assisted", {"7": "fails"}, beta), {"7": "broken"}, "shown")
    make_submitted(probed(probe, "imported", {}, beta), {"7": "broken"})

    figures = trust()
    withheld = figures["withheld"]
    assert (withheld["runs"], counts(withheld)) == (2, [1, 1, 1, 1, 5, 1])
    assert (withheld["catch_rate"], withheld["false_alarm_rate"]) == (1 / 3, 1 / 6)
    assert counts(withheld["criteria"]["7"]) == [1, 0, 0, 0, 0, 1]
    assert counts(withheld["checks"]["browser"]) == [1, 1, 0, 0, 3, 1]
    assert [(each["levels"], counts(each)) for each in withheld["configurations"]] == [
        (alpha, [1, 1, 1, 1, 1, 0]),
        (beta, [0, 0, 0, 0, 4, 1]),
    ]
    assert known(withheld["marks_left_out"]) == {"failures_not_tried": 1, "passes_not_tried": 17}
    assert counts(figures["other"]) == [0, 1, 0, 0, 4, 0]
    assert known(figures["left_out"]) == {"assisted": 1}
    assert counts(trust("--where", "model=Beta")["withheld"]) == [0, 0, 0, 0, 4, 1]
    assert counts(trust("--without", "7")["withheld"]) == [0, 1, 1, 1, 5, 0]

    answer = (
        "On 2 runs graded with the findings withheld, the probe “script” caught 1 of the 3 "
        "failures in the criteria that it tries, missed 1, said unknown of 1 and raised 1 false "
        "alarm. That is too few failures to know its catch rate, which takes about 60 when they "
        "share runs as these do, or some 40 runs graded with the findings withheld. In all, it "
        "said unknown of 2 of 10 marks."
    )
    content = client_of(lead).get(f"{URL}checks/").context["content"]
    assert content.headline.startswith(f"{answer} Apart from the probe, there are hypothetical")
    assert figures["notes"][0].startswith(answer)
    for kind in ("text", "markdown", "html"):
        text = report(format=kind)
        assert answer in text
        assert "A probe is none of them, so it can catch a failure that is out of" in text
        assert "caught 1 of the 2 failures within the reach of “Browser tool”" in text
        assert "Of 56 submitted marks, 5 were assisted" in text
    [table] = [each.tables[0] for each in content.cards if each.key == "probes"]
    for row in csv.DictReader(table.as_csv().splitlines()):
        assert [int(row[name]) for name in COUNTS] == counts(figures[row["sample"]])


def test_a_probe_gains_nothing_by_saying_unknown_or_by_breaking_down(probe, trust):
    for number in range(20):
        run = probed(probe, f"r{number}", {"3": "unknown", "7": "unknown"})
        graded(run, {"7": "broken"})
    probe.probings.first().findings.all().delete()
    probe.probings.filter(findings=None).update(status="probe-fault")
    figures = trust()["withheld"]
    assert (figures["catch_rate"], figures["missed"], figures["failures"]) == (0, 0, 20)
    assert figures["too_few_failures"] is False
    assert figures["criteria"]["3"]["false_alarm_rate"] is None
    assert "caught 0 of the 20 failures that people saw (0%; 95%: 0% to 16%)" in trust()["notes"][0]

    probe.probings.filter(findings=None).update(status="environment-fault")
    assert (trust()["withheld"]["failures"], trust()["left_out"]["not_probed"]) == (19, 1)
    probe.probings.filter(pk=probe.probings.last().pk).update(status="environment-fault")
    assert (trust()["withheld"]["failures"], trust()["left_out"]["not_probed"]) == (18, 2)
    actions.ask_for(probe, [each.revision for each in probe.probings.all()], again=True)
    assert (trust()["withheld"]["failures"], trust()["left_out"]["not_probed"]) == (18, 2)


def test_only_what_was_seen_of_the_delivery_in_the_same_mode_counts(probe, trust):
    run = probed(probe, "a")
    grading = graded(run, {"3": "not-judged", "7": "broken", "14": CORRECTED})

    def change(key, **fields):
        grading.marks.filter(criterion__key=key).update(**fields)

    change("7", blocked_by=probe.task.criteria.get(key="6"))
    change("12", passed_rounds=[1])
    change("13", passed_rounds=[0], mode="dev")
    change("14", passed_rounds=[0, 2], failed_rounds=[1], mode="container")  # A regression.
    later = run.revisions.create(artifact=run.revisions.get().artifact, number=1, owner="x")
    add_findings(probe, later, {"14": "fails"})
    trial = probe.probings.create(revision=run.revisions.get(number=0), trial=True)
    trial.findings.create(criterion=probe.task.criteria.get(key="4"), result="fails")
    figures = trust()["withheld"]
    assert counts(figures) == [0, 0, 0, 0, 1, 0]
    assert known(figures["marks_left_out"]) == {
        "not_judged": 1,
        "blocked": 1,
        "judged_after_a_correction": 1,
        "other_mode": 1,
        "passes_not_tried": 9,
    }


def test_findings_of_other_words_count_only_once_a_lead_confirms_them(probe, trust):
    criterion = probe.task.criteria.get(key="7")
    run = probed(probe, "a", {"12": "fails"})
    rubric_changes.change(criterion, actor=None, title="A card can be deleted")
    graded(run, {"7": "broken", "12": "broken"})
    misses.record(run.gradings.all())
    figures = trust()
    assert (counts(figures["withheld"]), figures["hidden"]) == ([1, 0, 0, 0, 3, 0], {})
    assert "7" not in figures["withheld"]["criteria"]
    assert figures["withheld"]["marks_left_out"]["failures_reworded"] == 1
    assert "1 failure in criteria that were reworded" in figures["notes"][0]

    confirm_criterion(probe, criterion, None)
    figures = trust()
    assert (figures["withheld"]["missed"], figures["hidden"]) == (1, {"7": "waiting"})


def test_the_answer_for_a_browser_check_owns_up_to_what_the_probe_does_not_try(probe, report):
    graded(probed(probe, "a", {"7": "fails"}), dict.fromkeys(["2", "7", "8", "9"], "broken"))
    text = report(format="text")
    assert text.count("caught 1 of 1 failure in the criteria that it tries") == 1
    assert "with few runs an interval can be wider than that of one run" in report(format="html")
    assert text.count("too few failures to know") == 1
    assert "The figures above for the probe “script” are the answer" in text
    assert "Within that reach, people also saw 2 failures in criteria that it does not try" in text


def test_failures_to_start_do_not_stand_for_what_it_sees_in_the_app(probe, trust, client_of, lead):
    for number in range(21):
        key, found = ("2", "fails") if number else ("7", "works")
        graded(probed(probe, f"r{number}", {"2": "works", key: found}), {key: "broken"})
    figures = trust()["withheld"]
    assert (figures["caught"], figures["too_few_failures"]) == (20, False)
    assert counts(figures["once_started"]) == [0, 1, 0, 0, 24, 80]
    client = client_of(lead)
    content = client.get(f"{URL}checks/").context["content"]
    assert "Without the criteria on starting the app, it caught 0 of 1 failure," in content.headline
    assert content.tiles[0][:2] == ("Caught by the probe, once the app starts", "Too few")
    asked = f"{URL}runs/?probe=script&sample=withheld&finding=failures&once=started"
    assert client.get(asked).context["page"].paginator.count == 1


def test_the_counts_in_sentences_open_their_runs_and_names_there_stay_text(probe, client_of, lead):
    probe.version = 2
    probe.save()
    for number in range(16):
        name = "<i>{}Alpha" if number < 8 else "Beta"
        run = probed(probe, f"r{number}", levels={"model": name}, final=number == 15)
        make_submitted(run, {"7": "broken"} if number < 8 else {}, submitted_at=None)
    probe.probings.filter(revision__run__name__in=["r0", "r1"]).update(version=1)
    client = client_of(lead)
    page = client.get(f"{URL}checks/").text
    assert "clearest for &lt;i&gt;{}Alpha" in page
    for words, runs in {"marks of": 16, "findings of": 2, "In": 1, "wrong about": 8}.items():
        link, shown = re.search(rf'{words} <a href="([^"]+)">(\d+)</a>', page).groups()
        assert int(shown) == client.get(html.unescape(link)).context["page"].paginator.count == runs


def test_a_final_artifact_is_held_to_how_its_criteria_ended(probe, trust):
    make_submitted(probed(probe, "final", final=True), {"7": CORRECTED, "12": "broken"})
    figures = trust()
    assert (counts(figures["other"]), figures["other"]["runs_final"]) == ([0, 1, 0, 0, 4, 0], 1)
    assert "how each criterion ended" in figures["notes"][0]


def test_partial_outcomes_are_left_out_and_tasks_probes_of_one_name_are_one(db, trust):
    study = make_study(scale="pass-partial-fail")
    for task in (study.tasks.get(), make_task(study, "shop")):
        graded(probed(make_probe(task), task.key, {"1": "fails"}), {"1": "fail", "2": "partial"})
    figures = trust()
    assert (figures["tasks"], counts(figures["withheld"])) == (["app", "shop"], [2, 0, 0, 0, 2, 0])
    assert known(figures["withheld"]["marks_left_out"]) == {"partial": 2}
    assert counts(figures["withheld"]["criteria"]["shop/1"]) == [1, 0, 0, 0, 0, 0]


def test_a_scale_with_no_corrections_has_no_word_of_them(db, client_of):
    study = make_study(scale="pass-fail")
    probe, client = make_probe(study.tasks.get()), client_of(make_person("lead", study, "lead"))
    graded(probed(probe, "a"), {"1": "fail"})
    graded(probed(probe, "b"), findings="shown")
    make_submitted(probed(probe, "final", final=True))
    for address in (f"{URL}checks/", f"{URL}methods/", f"/studies/retro/probes/{probe.pk}/"):
        text = client.get(address).text
        assert re.findall("(?i)correction|first try |first deliver", text.split("<main")[1]) == []


def test_a_run_counts_once_and_a_decision_only_if_nobody_behind_it_saw_findings(
    study, probe, trust
):
    judge = make_person("judge", study, "adjudicator")
    run = probed(probe, "a")
    graded(run, {"14": "broken"}, "shown")
    graded(run, {"7": "broken"}, "")
    second = graded(run, {"12": "broken"}, "")
    graded(run, {"13": "broken"}, kind="repeat")

    def missed():
        criteria = trust()["other"]["criteria"]
        return [key for key, each in criteria.items() if each["missed"]]

    assert (trust()["other"]["runs"], trust()["withheld"]["runs"], missed()) == (1, 0, ["7"])
    decide(judge, second, "12")
    decide(judge, run.gradings.get(findings="shown"), "14")
    assert missed() == ["7", "12"]
    run.decisions.update(blind=False)
    assert missed() == ["7"]


def test_it_says_when_an_open_dispute_may_hide_a_miss(study, probe, trust):
    run = probed(probe, "a")
    first = graded(run)
    graded(run, {"7": "broken"})
    figures = trust()
    assert (figures["withheld"]["missed"], figures["withheld"]["runs_in_dispute"]) == (0, 1)
    assert "In 1 run another grader failed what it passed" in figures["notes"][0]
    decide(make_person("judge", study, "adjudicator"), first, "7")
    assert trust()["withheld"]["runs_in_dispute"] == 0


def test_a_lead_who_could_look_the_findings_up_does_not_count(probe, trust):
    graded(probed(probe, "unsealed"), blind=False)
    before = probe.changed_at - timedelta(days=1)
    graded(probed(probe, "earlier"), findings="", blind=False, submitted_at=before)
    make_submitted(probed(probe, "imported")).marks.update(finding_shown="works")
    graded(probed(probe, "excluded", excluded_because="Outage"))
    graded(probed(probe, "open"), state="open")
    figures = trust()
    assert known(figures["left_out"]) == dict.fromkeys(
        ["unsealed", "assisted", "excluded", "ungraded"], 1
    )
    assert (figures["withheld"]["runs"], figures["other"]["runs"]) == (0, 1)


def test_it_says_when_the_script_may_be_fitted_to_the_marks(probe, trust):
    run = probed(probe, "a")
    graded(run)
    assert "fitted" not in trust()["notes"][0]
    probe.version, probe.changed_at = 2, timezone.now()
    probe.save()
    note = trust()["notes"][0]
    assert ("fitted" in note, "An earlier version" in note) == (False, True)
    add_findings(probe, run.revisions.get(), {"3": "works"})
    assert "changed after the marks of 1 of these runs, so it may be fitted" in trust()["notes"][0]


def test_an_agents_findings_are_model_labelled_and_its_cost_is_not_the_runs(
    study, report, client_of, lead
):
    agent = make_probe(study.tasks.get(), "helper", "agent", spent=2.0)
    graded(probed(agent, "a", spend=Spend(5.0)), {"7": "broken"})
    agent.probings.update(cost=0.75)
    whole = report()
    figures = whole["checks"]["probes"]["helper"]
    assert (figures["model_labelled"], figures["cost"], figures["spent"]) == (True, 0.75, 2.0)
    assert whole["groups"][0]["median_cost"] == 5.0
    page = client_of(lead).get(f"{URL}checks/")
    assert "the model-labelled probe “helper”" in page.context["content"].headline
    link = re.search(r'Its findings for <a href="([^"]+)">1</a> run cost \$0.75', page.text)[1]
    assert "1 run with a cost" in client_of(lead).get(html.unescape(link)).text
    assert "“helper” are an agent's, and so model-labelled" in whole["assistance"]["notes"][1]


def test_a_miss_shows_as_hidden_and_opens_what_the_probe_said(probe, trust, client_of, lead):
    grading = graded(probed(probe, "a"), {"7": "broken"})
    misses.record(grading.run.gradings.all())
    client = client_of(lead)
    assert trust()["hidden"] == {"7": "waiting"}
    page = client.get(f"{URL}checks/").text
    assert ("(hidden after a miss)" in page, "Decide on the misses" in page) == (True, True)
    asked = f"{URL}runs/?probe=script&sample=withheld&finding=missed"
    assert "Criterion 7: works." in client.get(asked).text
    for name in ("probe", "sample", "finding", "criterion", "reach", "once", "graded"):
        refused = client.get(f"{asked}&{name}=nonsense")
        assert (refused.status_code, "Choose from" in refused.text) == (400, True)
    grader = make_person("sealed", probe.task.study, "lead", "grader")
    seals.put_on(probe.task.study, grader)
    graded(probed(probe, "b"), state="open", grader=grader)
    for address in (asked, f"{URL}checks/", f"{URL}methods/"):
        assert client_of(grader).get(address).status_code in (403, 404)
    misses.decide(probe, probe.task.criteria.get(key="7"), "show", lead)
    assert trust()["hidden"] == {}
    assert "A lead has looked at its misses on criterion 7" in trust()["notes"][-1]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ((8, 0), "clearest for Alpha: 8 of 10, against 0 of the other 10"),
        ((4, 3), "Chance could explain"),
        ((2, 0), "cannot tell"),
    ],
)
def test_a_configuration_is_named_only_as_far_as_the_data_go(probe, report, wrong, words):
    for model, misses_ in zip(("Alpha", "Beta"), wrong, strict=True):
        for number in range(10):
            run = probed(probe, f"{model}{number}", levels={"model": model})
            graded(run, {"7": "broken"} if number < misses_ else {})
    assert words in report(format="text")


def test_methods_compares_the_runs_graded_with_findings_and_without(study, probe, report):
    start = timezone.now() - timedelta(days=1)
    for number in range(12):
        began, is_shown = start + timedelta(hours=number), number % 2
        times = {"created_at": began, "submitted_at": began + timedelta(minutes=10 - 6 * is_shown)}
        failed = dict.fromkeys(
            ["7", "12", "14"][: 0 if is_shown else 2 + number % 4 // 2], "broken"
        )
        run = probed(probe, f"r{number}")
        graded(run, failed, "shown" if is_shown else "withheld", **times)
    graded(run, {"7": "broken"}, "shown", created_at=start - timedelta(days=1))
    found = report()["assistance"]
    assert (found["marks"], found["assisted_marks"]) == (13 * 14, 7 * 5)
    assert (found["withheld_share_planned"], found["withheld_share"]) == (0.2, 0.5)
    assert [found[each]["median_minutes"] for each in ("shown", "withheld")] == [4, 10]
    low, high = found["failed_difference_ci"]
    assert low < found["failed_difference"] == -2.5 < high < 0
    assert "graders who saw the findings failed fewer criteria" in found["notes"][-1]
    assert report("--without", "7")["assistance"]["failed_difference"] == -1.5
    probe.delete()
    assert report()["assistance"] == found


def test_graders_who_saw_the_same_findings_are_not_taken_to_agree_independently(
    probe, client_of, lead
):
    def agreement():
        call_command("agreement", "retro", format="json", stdout=(output := io.StringIO()))
        return json.loads(output.getvalue())

    client, run = client_of(lead), probed(probe, "shown")
    graded(run, {}, "shown")
    graded(run, {"7": "broken"}, "shown")
    graded(run, {}, "shown", kind="repeat", grader_name="g0")
    page = client.get(f"{URL}agreement/").text
    assert "No run has been graded twice independently" in page
    assert "same findings agree on 93% of 14 units" in page
    found = agreement()
    assert (found["runs"], found["pairs"], found["open_disputes"]) == (0, [], 1)
    assert (found["assisted"]["runs"], found["assisted_repeats"]["raw"]) == (1, 1)
    assert found["graders"]["g0"]["repeats"]["runs"] == 0
    make_submitted(run)
    assert [pair["graders"] for pair in agreement()["pairs"]] == [["g0", "sheet"]]


def test_it_says_when_no_measure_will_come(study, probe, trust):
    graded(probed(probe, "a"), findings="shown")
    assert "none will come" not in trust()["notes"][-1]
    study.withheld_percent = 0
    study.save()
    assert "none will come" in trust()["notes"][-1]


def test_a_study_whose_probe_has_never_run_has_no_word_of_it(study, report, client_of, lead):
    run = make_run(study, "a", {"model": "Alpha"}, files={"a": "b"})
    make_submitted(run, {"7": "broken"})
    make_submitted(run, grader=make_person("grader"), findings="shown")
    make_probe(run.task).probings.create(revision=run.revisions.get())
    client = client_of(lead)
    pages = [client.get(f"{URL}{each}/").text for each in ("checks", "methods", "agreement")]
    texts = [each[each.index('id="report"') :] for each in pages]
    for text in [*texts, str(report()), report(format="text"), report(format="markdown")]:
        assert not [word for word in ("probe", "finding", "assist") if word in text.lower()]


def test_the_simulated_study_has_an_answer_and_too_few_failures_for_another(db, report):
    create_simulated_study()
    assert not Job.objects.exists()
    whole = report(slug="simulated")
    figures = whole["checks"]["probes"]["simulated-probe"]
    withheld, assistance = figures["withheld"], whole["assistance"]
    assert all(counts(withheld))
    assert (withheld["too_few_failures"], figures["hidden"]) == (False, {"7": "decided"})
    assert withheld["checks"]["browser"]["too_few_failures"]
    assert {each["runs"] for each in withheld["configurations"]} == {4}
    assert assistance["withheld_share"] == assistance["withheld_share_planned"]
    assert assistance["shown"]["median_minutes"] < assistance["withheld"]["median_minutes"]
