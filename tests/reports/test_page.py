import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmark.artifacts import absent, store
from benchmark.studies.spend import Spend
from grading.demo.simulated import create_simulated_study
from grading.reports.render.charts import panels as groups_chart
from tests.support.evidence import record
from tests.support.factories import make_person, make_run, make_submitted
from tests.support.probes import add_findings, make_probe

URL = "/studies/retro/report/"
SECTIONS = ["", "failures/", "cost/", "methods/", "runs/"]


@pytest.fixture
def get(client_of, lead):
    client = client_of(lead)
    return lambda query="", section="": client.get(f"{URL}{section}?{query}")


def cards(response):
    return {card.key: card for card in response.context["content"].cards}


def traces(response, key):
    drawn = cards(response)[key].chart.figure["data"]
    return {trace.get("name", index): trace for index, trace in enumerate(drawn)}


def behind(client, link):
    return [each.result.name for each in client.get(link).context["listed_runs"]]


def test_an_exporter_reaches_the_runs_notes_but_not_the_console(graded, get, client_of):
    link = cards(get("by=effort&where=model=Alpha"))["groups"].tables[0].rows[1].link
    assert link == f"{URL}runs/?by=effort&where=model%3DAlpha&where=effort%3DLow&show=counted"
    console = f'href="/studies/retro/runs/{graded.runs.get(name="b").pk}/"'
    assert console in get("failed=2", "runs/").text

    page = client_of(make_person("exporter", graded, "exporter")).get(link).text
    assert "2. Container builds and runs" in page
    assert "/studies/retro/runs/" not in page
    assert client_of(make_person("grader", graded, "grader")).get(link).status_code == 404


def test_a_link_leads_to_just_the_runs_behind_its_figure(graded, get, client_of, lead):
    make_submitted(make_run(graded, "x", excluded_because="Wrong prompt"), {"2": "broken"})
    client, delivery, failures = client_of(lead), get("by=effort"), get("by=effort", "failures/")
    tables = [cards(failures)[key].tables[0] for key in ("layers", "criteria")]
    rows = [row for table in [*tables, *cards(delivery)["groups"].tables] for row in table.rows]
    links = {row.names[0]: row.link for row in rows}
    links |= {tile.title: tile.link for tile in delivery.context["content"].tiles}
    links["cell"] = traces(failures, "heat-retro-board")[0]["customdata"][2][1]
    links["dot"] = traces(delivery, "groups")["Cost"]["customdata"][1]
    expected = {"High": "ac", "unknown": "d", "2": "bd", "interface": "d", "cell": "b", "dot": "c"}
    expected |= {"First-try perfect": "ac", "Corrections": "b", "Median cost": "abc"}
    assert {name: "".join(behind(client, links[name])) for name in expected} == expected
    without = get("without=2").context["content"].tiles[1].link
    assert behind(client, without) == ["a", "b", "c"]


def test_the_runs_behind_a_failure_show_its_notes_and_corrections(study, get):
    run = make_run(study, "a")
    grading = make_submitted(run, dict.fromkeys(["2", "4", "5"], "broken"), imported=False)
    criteria = {each.key: each for each in run.task.criteria.all()}
    grading.marks.filter(criterion__key="2").update(note="Exits <at> once")
    grading.marks.filter(criterion__key="5").update(blocked_by=criteria["4"])
    for number, (key, state) in enumerate([("2", "answered"), ("4", "sent"), ("2", "draft")], 1):
        message = grading.corrections.create(number=number, message=f"Mend {number}", state=state)
        message.criteria.add(criteria[key])

    def shown(query):
        page = get(query, "runs/").text
        words = ["Exits &lt;at&gt; once", "Blocked by 4.", "Mend 1", "Mend 2", "Mend 3"]
        return [each in page for each in words]

    assert shown("failed=2") == [True, False, True, False, False]
    assert shown("failed=5") == [False, True, False, True, False]
    assert shown("") == [True, True, True, True, False]
    assert (
        "1 run with 2 first-try failures in the interface layer"
        in get("failed=interface", "runs/").text
    )
    assert "No run fits" in get("run=nonsense&page=9", "runs/").text
    assert [get(query, "runs/").status_code for query in ("failed=99", "show=x")] == [400, 400]


def test_filters_carry_over_to_the_other_sections_and_the_files(graded, get):
    query = "by=effort&where=model%3DAlpha&without=13"
    page = get(f"{query}&other=1", "methods/").text
    for section in ("", "failures/", "cost/", "agreement/", "file/"):
        assert f'href="{URL}{section}?{query.replace("&", "&amp;")}"' in page
    assert '<input type="hidden" name="by" value="effort">' in page
    file = get(query, "file/")
    assert file["Content-Disposition"] == 'attachment; filename="retro-report.md"'
    assert "1 of 2 runs was first-try perfect" in file.text
    assert get("where=x&format=html", "file/").status_code == 400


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
    heat = traces(response, "heat-retro-board")[0]
    assert (heat["z"][0][2:5], heat["text"][0][2:5]) == ([1, 0, 0], ["1", "(1)", "(1)"])
    assert "2 of the failures are blocked by another" in response.text


def test_the_default_grouping_is_the_configuration_while_that_is_readable(graded, get):
    assert get().context["report"].by == ["model", "effort"]
    assert get("where=model=Alpha").context["report"].by == ["effort"]
    assert get("by=").context["report"].by == []
    for seed in range(9):
        make_run(graded, f"seeded-{seed}", {"model": "Alpha", "seed": str(seed)})
    assert get().context["report"].by == ["model"]


def test_each_state_of_a_young_study_says_where_it_stands(study, get):
    assert all("No runs yet" in get(section=each).text for each in SECTIONS)
    run = make_run(study, "only")
    assert all("1 with no submitted grading" in get(section=each).text for each in SECTIONS)
    grading = make_submitted(run)
    delivery, failures, cost, methods, _ = (get(section=each) for each in SECTIONS)
    assert "1 of 1 run was first-try perfect" in delivery.text
    assert "Cost is unknown for 1 run" in delivery.text
    assert "Cost" not in traces(delivery, "groups")
    assert "Nothing failed: all 14 marks are first try" in failures.text
    assert "No run that counts has a known cost" in cost.text
    assert "$0" not in cost.text
    assert "No run was left out" in methods.text

    grading.marks.filter(criterion__key="2").update(outcome="broken")
    grading.marks.filter(criterion__key="3").update(outcome="not-judged")
    delivery, failures, *others = (get(section=each) for each in SECTIONS)
    assert "No run has all its marks yet" in delivery.text
    assert "in 13 marks; 1 in incomplete runs" in delivery.text
    assert "This includes 1 failure in incomplete runs" in failures.context["content"].headline
    assert all("1 with a mark missing" in each.text for each in others)


def test_tasks_with_different_rubrics_get_shares_and_a_heat_map_each(study, second_task, get):
    make_submitted(make_run(study, "board", spend=Spend(0.0)))
    make_submitted(make_run(study, "todo", task=second_task, spend=Spend(0.0)), {"2": "broken"})
    response = get()
    assert response.context["report"].by == ["task"]
    assert traces(response, "groups")["Score"]["x"] == [1, 10 / 35]
    failures = get(section="failures/")
    assert traces(failures, "heat-todo")[0]["z"] == [[0, 1]]
    assert traces(failures, "heat-retro-board")[0]["z"] == [[0] * 14]
    assert "The median run costs $0.00" in get(section="cost/").text


def test_a_filter_that_fits_no_run_or_no_level_offers_a_way_back(graded, get):
    assert "No run has these levels" in get("where=model=Alpha&where=effort=").text
    response = get("where=effort=<b>")
    assert response.status_code == 400
    assert "no level &#x27;&lt;b&gt;&#x27;. Choose from: High, Low" in response.text


def test_the_number_of_queries_does_not_grow_with_the_runs(study, client_of):
    make_submitted(make_run(study, "only", {"tool": "None"}, spend=Spend(1.0)))
    create_simulated_study()
    client = client_of(make_person("owner", is_owner=True))
    run = study.runs.get()
    grading = make_submitted(run, {"2": "broken"}, grader=make_person("grader"))
    grading.ratings.create(scale=run.task.rating_scales.first(), value=3)
    times = dict.fromkeys(["queued_at", "answered_at"], grading.submitted_at)
    grading.corrections.create(number=1, state="answered", **times)
    record(grading, "2", "step", "Restarted the app")
    grading.run.gradings.filter(imported=False).update(findings="withheld")
    revision = run.revisions.create(artifact=store.save([], absent.FOLDERS))
    add_findings(make_probe(run.task), revision, {"2": "fails"})
    for section in SECTIONS:
        counts = []
        for slug in ("retro", "simulated"):
            address = f"/studies/{slug}/report/{section}?where=tool=None"
            with CaptureQueriesContext(connection) as queries:
                assert client.get(address).status_code == 200
            counts.append(len(queries))
        assert counts[0] == counts[1], section


def test_only_this_page_loads_plotly_and_only_its_styles_may_be_inline(
    graded, get, client_of, lead
):
    def policy(response):
        return set(response["Content-Security-Policy"].split("; "))

    ours, other = get(), client_of(lead).get("/studies/retro/people/")
    assert policy(ours) ^ policy(other) == {"style-src 'self' 'unsafe-inline'"}
    assert "plotly.min.js" in ours.text
    assert "plotly" not in other.text


def test_every_chart_is_valid_plotly_and_has_its_table(db, client_of):
    from plotly.graph_objects import Figure

    create_simulated_study()
    client = client_of(make_person("owner", is_owner=True))
    pages = [client.get(f"/studies/simulated/report/{section}") for section in SECTIONS]
    drawn = [card for page in pages for card in cards(page).values() if card.chart]
    assert len(drawn) == 11
    for card in drawn:
        assert Figure(card.chart.figure).data
        assert card.tables[0].rows
