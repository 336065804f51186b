import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmark.studies.spend import Spend
from grading.demo.simulated import create_simulated_study
from grading.reports.charts import groups as groups_chart
from tests.support.factories import make_person, make_run, make_submitted

URL = "/studies/retro/report/"


@pytest.fixture
def get(client_of, lead):
    client = client_of(lead)
    return lambda query="", section="": client.get(f"{URL}{section}?{query}")


def cards(response):
    return {card.key: card for card in response.context["content"].cards}


def traces(response, key):
    return {trace.get("name"): trace for trace in cards(response)[key].chart.figure["data"]}


def test_a_lead_gets_links_an_exporter_only_figures_and_a_grader_nothing(graded, get, client_of):
    page = get("by=effort&where=model=Alpha").text
    assert 'href="/studies/retro/runs/?where=model%3DAlpha&amp;where=effort%3DLow"' in page
    assert 'href="/studies/retro/runs/?where=model%3DAlpha&amp;failed=2"' in page

    page = client_of(make_person("exporter", graded, "exporter")).get(URL).text
    assert "2 of 4 runs were first-try perfect" in page
    assert "/runs/" not in page
    assert client_of(make_person("grader", graded, "grader")).get(URL).status_code == 404


def test_a_link_leads_to_just_the_runs_behind_its_figure(graded, get, client_of, lead):
    tables = get("by=effort").context["tables"]
    links = {row.names[0]: row.link for table in tables.values() for row in table.rows}
    client = client_of(lead)
    for name, expected in [("High", "ac"), ("unknown", "d"), ("2", "bd"), ("interface", "d")]:
        page = client.get(links[name]).text
        shown = [run.name for run in graded.runs.all() if f"/runs/{run.pk}/" in page]
        assert shown == list(expected)


def test_the_charts_hold_each_groups_figures_and_a_dot_for_every_run(graded, get):
    drawn = traces(get("by=model"), "groups")
    assert drawn["First-try perfect"]["x"] == [0.5, 0.5]
    assert drawn["First-try perfect"]["error_x"]["array"][0] == pytest.approx(0.4055, abs=0.0001)
    assert drawn["Score of 42"]["x"] == [38, 42, 41, 42]
    assert drawn["Cost"]["x"] == [6, 1, 2]
    assert drawn["Cost, median"]["x"] == [6, 1.5]


def test_past_a_limit_dots_that_cover_each_other_are_drawn_once(graded, get, monkeypatch):
    monkeypatch.setattr(groups_chart, "MOST_DOTS", 3)
    dots = traces(get("by="), "groups")["Score of 42"]
    assert dots["x"] == [38, 41, 42]
    assert dots["hovertext"][-1].startswith("2 runs")


def test_one_very_costly_run_makes_the_cost_scale_logarithmic_unless_one_was_free(graded, get):
    def scale():
        return cards(get())["groups"].chart.figure["layout"]["xaxis4"]["type"]

    assert scale() == "linear"
    make_submitted(make_run(graded, "costly", spend=Spend(180.0)))
    assert scale() == "log"
    make_submitted(make_run(graded, "free", spend=Spend(0.0)))
    assert scale() == "linear"


def test_blocked_failures_are_drawn_apart_from_their_cause(study, get):
    grading = make_submitted(make_run(study, "dead"), dict.fromkeys(["3", "4", "5"], "broken"))
    cause = grading.run.task.criteria.get(key="3")
    grading.marks.filter(criterion__key__in=["4", "5"]).update(blocked_by=cause)
    response = get(section="failures/")
    layers, criteria = traces(response, "layers"), traces(response, "criteria")
    assert (layers["Broken"]["x"][0], layers["Blocked"]["x"][0]) == (1, 2)
    assert (criteria["Broken"]["x"][2:5], criteria["Blocked"]["x"][2:5]) == ([1, 0, 0], [0, 1, 1])


def test_the_default_grouping_is_the_configuration_while_that_is_readable(graded, get):
    assert get().context["report"].by == ["model", "effort"]
    assert get("where=model=Alpha").context["report"].by == ["effort"]
    assert get("by=").context["report"].by == []
    for seed in range(9):
        make_run(graded, f"seeded-{seed}", {"model": "Alpha", "seed": str(seed)})
    assert get().context["report"].by == ["model"]


def test_each_state_of_a_young_study_says_where_it_stands(study, get):
    assert "No runs yet" in get().text
    run = make_run(study, "only")
    assert "1 with no submitted grading" in get().text
    make_submitted(run)
    response = get()
    assert "1 of 1 run was first-try perfect" in response.text
    assert "No first-try failures" in response.text
    assert "Cost is unknown for 1 run" in response.text
    assert "Cost" not in traces(response, "groups")


def test_scores_of_tasks_with_different_maxima_are_drawn_as_shares(study, second_task, get):
    make_submitted(make_run(study, "board"))
    make_submitted(make_run(study, "todo", task=second_task), {"2": "broken"})
    response = get()
    assert response.context["report"].by == ["task"]
    assert traces(response, "groups")["Score"]["x"] == [1, 10 / 35]


def test_a_filter_that_fits_no_run_or_no_level_offers_a_way_back(graded, get):
    assert "No run has these levels" in get("where=model=Alpha&where=effort=").text
    response = get("where=effort=<b>")
    assert response.status_code == 400
    assert "no level &#x27;&lt;b&gt;&#x27;. Choose from: High, Low" in response.text


def test_the_number_of_queries_does_not_grow_with_the_runs(study, client_of):
    make_submitted(make_run(study, "only", {"tool": "None"}, spend=Spend(1.0)))
    create_simulated_study()
    client = client_of(make_person("owner", is_owner=True))
    counts = []
    for slug in ("retro", "simulated"):
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"/studies/{slug}/report/?where=tool=None").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_only_this_page_loads_plotly_and_only_its_styles_may_be_inline(
    graded, get, client_of, lead
):
    def policy(response):
        return set(response["Content-Security-Policy"].split("; "))

    ours, other = get(), client_of(lead).get("/studies/retro/people/")
    assert policy(ours) ^ policy(other) == {"style-src 'self' 'unsafe-inline'"}
    assert "plotly.min.js" in ours.text
    assert "plotly" not in other.text
