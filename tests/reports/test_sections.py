"""The figures that only one section of the report has."""

import csv

from benchmark.sandbox.models import SmokeTest
from benchmark.studies.spend import Spend
from grading.reports.data.report import build_report
from grading.reports.render.links import Links
from grading.reports.sections import cost, delivery
from tests.support.disputes import decide
from tests.support.factories import make_person, make_run, make_submitted

CORRECTED = "after-one-correction"


def content_of(section, study, by="model"):
    report = build_report(study, by=[by])
    return section.content(report, Links(report, enabled=False))


def rows_of(content, key, *names):
    [card] = [card for card in content.cards if card.key == key]
    return [
        [row[name] for name in names]
        for row in csv.DictReader(card.tables[0].as_csv().splitlines())
    ]


def test_the_ranking_moves_with_the_counting_rule(study, report):
    for model, runs in {
        "steady": [{"2": CORRECTED}, {"2": CORRECTED}],
        "uneven": [{}, {"2": "broken", "7": "broken"}],
        "=late": [{"2": "broken"}, {"2": "broken", "7": CORRECTED}],
    }.items():
        for number, outcomes in enumerate(runs):
            make_submitted(make_run(study, f"{model}{number}", {"model": model}), outcomes)
    for grading in study.gradings.filter(run__name__startswith="=late"):
        grading.marks.filter(outcome="broken").update(worked_in_the_end=True)

    found = {
        group["levels"]["model"]: [group["worked_in_the_end"], *group["places"].values()]
        for group in report("--by", "model")["groups"]
    }
    assert found == {"steady": [2, 1, 2, 1], "uneven": [1, 2, 1, 3], "=late": [2, 3, 2, 1]}
    content = content_of(delivery, study)
    assert "“uneven” delivers most often: 1 of 2 (50%)" in content.headline
    assert "overlaps those of all the other groups" in content.headline
    assert "“uneven” moves most: it is 2nd by points, 1st by first try" in content.cards[1].text[0]
    assert rows_of(content, "ranking", "model") == [["steady"], ["uneven"], ["'=late"]]


def test_a_decision_says_whether_it_worked_in_the_end_and_ratings_are_averaged(study, report):
    run, scale = make_run(study, "a"), study.tasks.get().rating_scales.get(key="holistic")
    first = make_submitted(run, {"2": CORRECTED, "7": CORRECTED}, grader=make_person("one"))
    second = make_submitted(run, {"2": "broken", "7": "broken"}, grader=make_person("two"))
    second.marks.filter(criterion__key="2").update(worked_in_the_end=True)
    excluded = make_submitted(make_run(study, "b", excluded_because="Wrong prompt"))
    for grading, value in [(first, 5), (second, 2), (excluded, 1)]:
        grading.ratings.create(scale=scale, value=value)
    adjudicator = make_person("adjudicator", study, "adjudicator")
    for key, worked in [("2", 1), ("7", 0)]:
        decide(adjudicator, second, key)
        [group] = report()["groups"]
        assert group["worked_in_the_end"] == worked
    assert group["ratings"] == {"holistic": {"mean": 3.5, "runs": 1}}


def test_costs_rest_only_on_known_comparable_ones(study, report):
    for number, (model, total, first, failed, comparable) in enumerate(
        [
            ("cheap", 1.0, 1.0, False, True),
            ("cheap", 3.0, 2.0, True, True),
            ("cheap", None, None, False, True),
            ("cheap", 900.0, 5.0, False, False),
            ("best", 5.0, None, False, True),
            ("beaten", 6.0, 6.0, False, True),
            ("idle", 0.5, 0.25, True, True),
        ]
    ):
        spend = Spend(total, 10, 100 * (number + 1))
        run = make_run(
            study, f"run-{number}", {"model": model}, spend=spend, cost_comparable=comparable
        )
        run.usages.create(scope="delivery", cost=first)
        make_submitted(run, {"2": CORRECTED} if failed else {})

    groups = {each["levels"]["model"]: each for each in report("--by", "model")["groups"]}
    assert {model: each["cost_per_first_try_perfect"] for model, each in groups.items()} == {
        "cheap": 4.0,
        "best": 5.0,
        "beaten": 6.0,
        "idle": None,
    }
    assert groups["cheap"]["mean_cost"] == {"runs": 2, "delivery": 1.5, "corrections": 0.5}
    assert groups["best"]["mean_cost"] is groups["best"]["median_cache_write_tokens"] is None
    assert groups["cheap"]["median_output_tokens"] == 250

    content = content_of(cost, study)
    assert rows_of(content, "frontier", "model", "frontier", "cost_not_comparable") == [
        ["idle", "false", "0"],
        ["cheap", "true", "1"],
        ["best", "true", "0"],
        ["beaten", "false", "0"],
    ]
    assert rows_of(content, "set-apart", "run", "cost") == [["run-3", "900"]]
    assert [tile.value for tile in content.tiles[:3]] == ["$3.00", "$15.50", "$5.17"]
    assert "1 not comparable" in content.tiles[0].detail
    assert not content.notes
    study.runs.update(cost_comparable=True)
    assert "One run, run-3, cost $900.00: 98%" in content_of(cost, study).notes[0]


def test_smoke_diagnoses_are_ranked_by_cause_even_before_grading(study, lead, client_of, report):
    exited = "The app exited with code 1 before it answered."
    environment = {"engine": "Docker 27", "platform": "linux/arm64", "limits": {"cpus": 2}}
    for name, status, diagnosis, fields in [
        ("a", "build-failed", "The build failed at `RUN make`.", {}),
        ("b", "start-failed", f"{exited} The module ws is missing.", {}),
        ("c", "build-failed", "The build failed. The module vite is missing.", {}),
        ("d", "ready", "", {}),
        ("fault", "environment-fault", "The engine is down.", {}),
        ("final", "start-failed", exited, {"final": True}),
        ("excluded", "start-failed", exited, {"excluded_because": "Wrong prompt"}),
        ("waiting", "queued", "", {}),
    ]:
        revision = make_run(study, name, files={"a": name}, **fields).revisions.get()
        SmokeTest.objects.create(
            revision=revision,
            mode="container",
            status=status,
            diagnosis=diagnosis,
            environment=environment if name < "e" else {},
        )
    smoke = report()["smoke"]
    assert (smoke["tested"], smoke["failed"]) == (4, 3)
    ranked = [("The module … is missing.", 2), ("The build failed at ….", 1)]
    assert list(smoke["diagnoses"].items()) == ranked

    client = client_of(lead)
    response = client.get("/studies/retro/report/failures/")
    assert "tested as delivered, 3 failed in some mode." in response.text
    assert "Not counted: 1 final artifact" in response.text
    assert "environment faults in 1 run" in response.text
    landing = client.get(response.context["early_cards"][0].tables[0].rows[0].link)
    assert [each.result.name for each in landing.context["listed_runs"]] == ["b", "c"]
    assert "The module vite is missing." in landing.text

    make_submitted(study.runs.get(name="a"), grader=make_person("grader-a"))
    make_submitted(study.runs.get(name="a"), {"2": "broken"}, grader=make_person("grader-b"))
    methods = report(format="markdown").partition("## Methods")[2]
    for words in [
        "2 graders judged these runs",
        "| Wrong prompt",
        "Graders agree on 93% of 14 units",
        "Docker 27 on linux/arm64, limited to 2 CPUs",
        "For 7 runs there is no record that levels were randomised",
        f"seed is {study.seed}",
    ]:
        assert words in methods


def test_it_says_when_no_smoke_test_failed(study, client_of, lead):
    run = make_run(study, "a", files={"a": "b"})
    make_submitted(run)
    run.revisions.get().smoke_tests.create(mode="container", status="ready")
    page = client_of(lead).get("/studies/retro/report/failures/").text
    assert "Of 1 artifact tested as delivered, none failed in any mode." in page
