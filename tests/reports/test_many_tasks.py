import pytest
from plotly.graph_objects import Figure
from scipy import stats

from benchmark.studies.models import Study
from benchmark.studies.spend import Spend
from grading.reports.data.report import build_report
from grading.reports.methods import section as methods
from grading.reports.render.links import Links
from grading.reports.sections import cost, delivery, failures, tasks
from tests.reports.many_tasks import add_runs, add_tasks
from tests.support.factories import make_person, make_run, make_submitted, make_task

MODELS = [({"model": "Alpha"}, 0.2), ({"model": "Beta"}, 0.45)]


@pytest.fixture
def empty(db):
    return Study.objects.create(slug="retro", name="Retro", seed=1)


@pytest.fixture
def three(empty):
    """Beta has no run of the task `middle`."""
    marks = {
        "easy": {"Alpha": [0, 1], "Beta": [0]},
        "middle": {"Alpha": [1]},
        "hard": {"Alpha": [2], "Beta": [1, 2]},
    }
    for key, models in marks.items():
        task = make_task(empty, key, "pass-fail", 2, title=key.title())
        for model, runs in models.items():
            for failed in runs:
                run = make_run(empty, f"{key}-{model}-{failed}", {"model": model}, task=task)
                make_submitted(run, {str(key + 1): "fail" for key in range(failed)})
    return empty


def content_of(module, study, **options):
    built = build_report(study, **{"by": None, **options})
    return module.content(built, Links(built, enabled=True))


def test_repeating_a_tasks_runs_does_not_narrow_its_groups_intervals(empty, report):
    for number in range(10):
        task = make_task(empty, f"t{number}", "pass-fail", 1)
        for repeat in range(4):
            run = make_run(empty, f"{number}-{repeat}", task=task, spend=Spend(number + 1.0))
            make_submitted(run, {"1": "fail"} if number >= 3 else {})
    (group,) = report()["groups"]
    of_ten = pytest.approx(list(stats.binomtest(3, 10).proportion_ci()))
    assert group["first_try_perfect_ci"] == of_ten
    assert group["measures"]["score"]["ci"] == of_ten
    assert group["median_cost_ci"] == [2, 9]  # As order statistics give for ten costs.
    low, high = group["cost_per_first_try_perfect_ci"]
    assert low < 5.5 / 0.65
    assert high > 5.5 / 0.067


@pytest.mark.parametrize("by", [None, ["model", "task"]])
def test_the_grid_has_each_task_and_configuration_with_the_hardest_first(three, by):
    content = content_of(tasks, three, by=by)
    assert content.headline == (
        "Over 3 tasks, the mean score runs from 17% to 83%. "
        "The hardest is “Hard”, at 17% in 3 runs."
    )
    table = content.cards[1].tables[0]
    assert table.number_columns == ["Runs", "All", "Alpha", "Beta"]
    assert [[*row.names, *row.numbers] for row in table.rows] == [
        ["Hard", "3", "17%", "0%", "25%"],
        ["Middle", "1", "50%", "50%", "\N{EN DASH}"],
        ["Easy", "3", "83%", "75%", "100%"],
    ]
    assert content.cards[1].chart.figure["data"][0]["z"] == [[0, 0.25], [0.5, None], [0.75, 1]]


@pytest.mark.parametrize("factor", ["effort", "task"])
def test_a_cell_leads_to_its_runs_even_if_a_factor_is_called_task(three, client_of, factor):
    make_run(three, "ungraded", {factor: "x", "model": "Beta"}, task=three.tasks.get(key="hard"))
    client = client_of(make_person("lead", three, "lead"))
    row = content_of(tasks, three, by=["model"]).cards[1].tables[0].rows[0]
    listed = client.get(row.links[-1]).context["listed_runs"]
    assert [each.result.name for each in listed] == ["hard-Beta-1", "hard-Beta-2"]


def test_only_a_study_with_several_tasks_has_the_section(graded, lead, client_of, report):
    def has_it():
        page = client_of(lead).get("/studies/retro/report/").text
        return "/report/tasks/" in page, "## Which tasks are hard?" in report(format="markdown")

    assert has_it() == (False, False)
    make_task(graded, "other")
    assert has_it() == (True, True)


def test_pages_stay_short_however_many_tasks_there_are(empty):
    add_tasks(empty, 30)
    add_runs(empty, MODELS, 60)
    pages = {each: content_of(each, empty) for each in (delivery, tasks, failures, methods)}
    assert pages[delivery].cards[0].title == "By model"
    assert "differ in task" not in pages[delivery].cards[0].hint
    layers, criteria, _ = pages[failures].cards
    assert (len(layers.tables[0].rows), len(criteria.tables[0].rows)) == (3, 20)
    failing = [row[3] for row in criteria.tables[0].data[1:]]
    assert len(failing) == 195
    assert failing == sorted(failing, reverse=True)
    assert pages[methods].cards[0].text[0] == "There are 60 runs of 30 tasks: 2 of each."
    assert len(pages[methods].cards[0].text) == 4
    for card in (each for page in pages.values() for each in page.cards if each.chart):
        Figure(card.chart.figure)
    assert content_of(failures, empty, where={"task": ["t003"]}).cards[0].key == "heat-t003"


def test_the_opening_tells_the_share_of_all_points_from_the_mean_score(empty):
    for key, criteria, failed in [("small", 1, ""), ("large", 9, "123456")]:
        task = make_task(empty, key, "pass-fail", criteria)
        for model, more in [("Alpha", "1789"), ("Beta", "")]:
            run = make_run(empty, key + model, {"model": model}, task=task)
            make_submitted(run, {key: "fail" for key in failed + more if int(key) <= criteria})
    content = content_of(delivery, empty)
    assert "“Beta” has the highest: 67%" in content.headline
    assert "“Beta” earned 40.0% and “Alpha” 0.0%." in content.headline
    ranking = next(card for card in content.cards if card.key == "ranking")
    assert ranking.text[0].startswith("The groups' mean scores are 0% to 67%.")
    assert "stands out: 6 criteria fail most often" in content_of(failures, empty).headline.lower()


@pytest.mark.parametrize(("failed", "is_reversed"), [("1", True), ("", False)])
def test_a_group_that_ran_only_easy_tasks_is_not_called_the_best(empty, failed, is_reversed):
    easy, hard = (make_task(empty, key, "pass-fail", 4) for key in ("easy", "hard"))
    for model, task, keys in [("Old", easy, ""), ("Old", hard, "1234"), ("New", easy, failed)]:
        run = make_run(empty, model + task.key, {"model": model}, task=task, spend=Spend(1.0))
        make_submitted(run, dict.fromkeys(keys, "fail"))
    opening, costs = content_of(delivery, empty), content_of(cost, empty)
    words = "on the 1 task that both ran, “Old” comes before it, with 100% against 75%"
    for headline in (opening.headline, costs.headline):
        assert "The groups ran different tasks" in headline
        assert (words in headline) is is_reversed
        assert ("“New” has" in headline) is not is_reversed
    ranking = next(card for card in opening.cards if card.key == "ranking")
    assert ranking.text[0].startswith("The groups ran different tasks")
    assert ("Frontier" in costs.cards[0].tables[0].number_columns) is not is_reversed


def test_a_group_with_no_interval_is_not_said_to_overlap(empty):
    task = make_task(empty, "app", "pass-fail", 1)
    for number, (model, spent) in enumerate([("A", 1), ("A", 1.1), ("A", 1.2), *[("B", 90)] * 3]):
        make_submitted(
            make_run(empty, f"r{number}", {"model": model}, task=task, spend=Spend(spent))
        )
    assert (
        "There is no interval for 1 group" in content_of(delivery, empty, measure="cost").headline
    )
