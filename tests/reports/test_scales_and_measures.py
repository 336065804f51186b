"""Reports on other scales than the default, and of other measures than the rate."""

import re

import pytest

from benchmark.inputs import BadInput
from benchmark.stats.intervals import Interval
from benchmark.studies.models import Study
from benchmark.studies.spend import Spend
from benchmark.wording import dollars
from grading.reports.data.report import build_report
from grading.reports.methods import section as methods
from grading.reports.render import wording
from grading.reports.render.links import Links
from grading.reports.sections import delivery, failures
from grading.scoring.models import Mark
from tests.support.factories import make_run, make_study, make_submitted, make_task

TEN = [{"key": f"k{n}", "label": f"Level {n}", "points": 9 - n} for n in range(10)]


def section(module, study, **options):
    built = build_report(study, **{"by": None, **options})
    return module.content(built, Links(built, enabled=True))


def card(content, key):
    return next(each for each in content.cards if each.key == key)


@pytest.fixture
def delivered(db):
    """Alpha earns 1.5 of 3 and 1 of 1; Beta earns 2.5 of 3 and 1 of 1."""
    study = make_study(scale="pass-partial-fail")
    app, tiny = study.tasks.get(), make_task(study, "tiny", criteria=1)
    for name, model, task, outcomes, steps in [
        ("a", "Alpha", app, {"1": "fail", "2": "partial"}, 10),
        ("b", "Alpha", tiny, {}, 30),
        ("c", "Beta", app, {"1": "partial"}, 5),
        ("d", "Beta", tiny, {}, None),
    ]:
        measures = {"steps": steps} if steps else {}
        make_submitted(
            make_run(study, name, {"model": model}, task=task, measures=measures), outcomes
        )
    return study


@pytest.fixture
def rewarded(db):
    """As a harness leaves it: rewards, and nothing to mark."""
    study = Study.objects.create(slug="retro", name="Retro")
    for key, rewards in {"one": (0, 1), "two": (0.5, 1), "three": (None, 0.25)}.items():
        task = study.tasks.create(key=key, title=key)
        for model, reward in zip(("Alpha", "Beta"), rewards, strict=True):
            measures = {} if reward is None else {"reward": reward}
            make_run(
                study,
                f"{key}-{model}",
                {"model": model},
                task=task,
                measures=measures,
                spend=Spend(0.0049),
            )
    make_run(study, "void", {"model": "Alpha"}, measures={"reward": 1}, excluded_because="Outage")
    return study


def test_the_json_follows_a_scale_with_no_corrections(delivered, report):
    whole = report("--by", "model")
    beta, alpha = whole["groups"]
    assert (whole["measure"], beta["levels"]) == ("score", {"model": "Beta"})
    assert (alpha["points_share"], alpha["mean_score_share"]) == (2.5 / 4, 0.75)
    assert (alpha["corrections"], alpha["first_try_perfect"]) == (None, 1)
    assert alpha["criteria"]["app/2"] == {"pass": 0, "partial": 1, "fail": 0}
    assert list(alpha["measures"]) == ["first-try", "score", "steps"]
    steps = [
        [group["measures"]["steps"][key] for key in ("runs", "mean", "median")]
        for group in (alpha, beta)
    ]
    assert steps == [[2, 20, 20], [1, 5, 5]]
    assert beta["places"] == {"total_points": 1, "best_marks_only": 1, "perfect_only": 1}


def test_such_a_study_has_no_word_for_corrections_or_first_tries(delivered):
    built = build_report(delivered, by=["model"])
    for module in (delivery, failures, methods):
        said = repr(module.content(built, Links(built, enabled=False)))
        assert not re.findall(
            r"(?i).{0,30}(?:correction|first.try|broken)(?!-|_perfect).{0,30}", said
        )


def test_the_page_leads_with_the_score_and_draws_each_outcome_in_its_tone(delivered):
    content = section(delivery, delivered)
    assert content.headline.startswith("Over 4 runs of 2 tasks, the mean score is 83% (95%: ")
    assert "“Beta” has the highest: 92%, against 75% for “Alpha”." in content.headline
    assert ("Share of all points", "75.0%", "6 of 8") in [tile[:3] for tile in content.tiles]
    bars = card(content, "outcomes").chart.figure["data"][:-1]
    assert [(each["name"], each["marker"]["color"], each["x"]) for each in bars] == [
        ("Pass", "var(--best)", [0.75, 0.5]),
        ("Partial", "var(--middle)", [0.25, 0.25]),
        ("Fail", "var(--worst)", [0, 0.25]),
    ]


def test_any_measure_ranks_the_groups_and_is_charted_with_its_interval(delivered):
    content = section(delivery, delivered, measure="steps")
    assert "“Alpha” has the highest: 20.00, against 5.00 for “Beta”." in content.headline
    assert "There is no value of steps for 1 run, and it is not taken as zero." in content.notes
    means = next(
        each for each in content.cards[0].chart.figure["data"] if each.get("name") == "Steps, mean"
    )
    assert means["x"] == [20, 5]
    assert [reach > 0 for reach in means["error_x"]["array"]] == [True, False]


def test_where_less_is_better_the_lowest_comes_first(graded):
    built = build_report(graded, by=["model"], measure="cost")
    assert [group.levels["model"] for group in built.groups] == ["Alpha", "Beta, large"]
    assert (
        "“Alpha” has the lowest: $1.50, against $6.00"
        in section(delivery, graded, by=["model"], measure="cost").headline
    )


def test_a_filter_changes_neither_the_measures_nor_the_main_one(delivered):
    make_submitted(make_run(delivered, "e", task=make_task(delivered, "old", "first-try")))
    for task in ("old", "tiny"):
        built = build_report(delivered, where={"task": [task], "model": ["Beta", ""]})
        assert (built.measure.name, built.has_corrections) == ("score", task == "old")
        assert {"steps", "corrections"} < set(built.measures)


def test_mixed_scales_count_each_mark_by_its_own(study, report):
    long = make_task(study, "long", TEN, criteria=10)
    make_submitted(
        make_run(study, "a", task=study.tasks.get(key="retro-board")), {"2": "after-one-correction"}
    )
    grading = make_submitted(
        make_run(study, "b", task=long), {str(n + 1): f"k{n}" for n in range(10)}
    )
    Mark.objects.filter(grading=grading, outcome="k9").update(blocked_by=long.criteria.get(key="9"))
    (group,) = report()["groups"]
    assert [group["criteria"][f"long/{n + 1}"][f"k{n}"] for n in range(10)] == [1] * 10
    assert group["criteria"]["retro-board/2"] == {
        "first_try": 0,
        "after_one_correction": 1,
        "broken": 0,
    }
    assert (group["points_share"], group["blocked"]) == ((41 + 45) / (42 + 90), {"long/10": 1})
    assert build_report(study).whole.corrections_per_run == 1
    for page in (section(delivery, study), section(failures, study)):
        words = page.headline + " ".join(tile.title for tile in page.tiles)
        assert "first-try" not in words.lower()
    table = card(section(failures, study), "layers").tables[0]
    assert table.number_columns[3:] == ["In between", "Worst outcome", "Blocked"]
    assert [sum(row[column] for row in table.data[1:]) for column in (4, 5, 6)] == [9, 0, 1]


def test_with_almost_no_perfect_run_the_opening_turns_to_the_score(study):
    for number, (model, broken) in enumerate(
        [("Alpha", 9), ("Alpha", 8), ("Beta", 1), ("Beta", 2)]
    ):
        run = make_run(study, f"r{number}", {"model": model})
        make_submitted(run, {str(key + 1): "broken" for key in range(broken)})
    headline = section(delivery, study).headline
    assert headline.startswith(
        "0 of 4 runs were first-try perfect. With so few, the score says more"
    )
    assert "“Beta” has the highest: 93%, against 60% for “Alpha”." in headline


def test_rewards_alone_make_a_report(rewarded, report):
    whole = report("--by", "model")
    assert whole["measure"] == "reward"
    assert [group["measures"]["reward"]["mean"] for group in whole["groups"]] == [0.75, 0.25]
    assert whole["notes"] == ["Left out, 1 of 7 runs: 1 excluded."]
    assert [tile[:2] for tile in section(delivery, rewarded).tiles] == [
        ("Runs", "5"),
        ("Mean reward", "0.55"),
        ("Median cost", "$0.0049"),
    ]
    text = report("--by", "model", format="markdown")
    assert "The hardest is “three”, at 0.25 in 1 run." in text
    assert "The groups ran different tasks" in text
    assert "no submitted grading" not in text


def test_batches_filter_and_group_but_are_no_factor(graded):
    graded.runs.filter(name__in="ab").update(batch="June")
    built = build_report(graded, by=["Batch"])
    assert {group.levels["batch"]: group.runs for group in built.groups} == {"June": 2, "": 2}
    for name, runs in (("june", "ab"), ("", "cd")):
        results = build_report(graded, where={"batch": [name]}).whole.results
        assert "".join(each.name for each in results) == runs
    assert "batch" not in [*built.factors.levels, *build_report(graded, by=None).by]
    with pytest.raises(BadInput, match=r"no batch 'May'\. Choose from: June"):
        build_report(graded, where={"batch": ["May"]})

    make_run(graded, "e", {"Batch": "June"})
    assert [
        each.name for each in build_report(graded, where={"batch": ["June"]}).whole.results
    ] == ["e"]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("score", 0.254, "25%"),
        ("cost", -0.0049, "\N{MINUS SIGN}$0.0049"),
        ("steps", 0.00312, "0.0031"),
        ("steps", 12408.2, "12,408"),
    ],
)
def test_a_value_is_written_in_its_measures_unit(delivered, name, value, words):
    assert wording.value_of(build_report(delivered).measures[name], value) == words


def test_only_nothing_costs_nothing():
    assert list(map(dollars, [0, 0.00003, 0.0049, 4.345])) == [
        "$0.00",
        "$0.00003",
        "$0.0049",
        "$4.35",
    ]


def test_small_numbers_and_the_ends_of_an_interval_are_written_plainly():
    assert wording.number(0.000017) == "0.000017"
    assert wording.rate_range(Interval(0.0001, 0.9999)) == "0% to 100%"
    assert [*map(wording.percent, (0.0001, 0.9999))] == ["0.1%", "99.9%"]
