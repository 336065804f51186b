from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from benchmark.studies import rubric
from benchmark.studies.models import Study
from grading.exchange.rubrics import rubric_from_file, rubric_of, to_toml
from tests.support.factories import make_person, make_run, make_study, make_submitted

BUILT_IN = rubric.built_in("retro-board")
SETTINGS = {"name": "Retro", "route": "recorded"}


def upload(text):
    return {"source": "file", "file": SimpleUploadedFile("mine.toml", text.encode())}


def test_a_graders_card_has_only_the_name_and_their_own_counts(client_of, db):
    study = make_study(description="Compares two efforts")
    make_study("unrelated")
    grader = make_person("grader-a", study, "grader")
    make_submitted(make_run(study, "one"), grader=grader)
    make_submitted(make_run(study, "two"), grader=make_person("grader-b"))
    page = client_of(grader).get("/").text
    assert "1 submitted, 0 open" in page
    assert "Unrelated" not in page
    exporters = client_of(make_person("exporter", study, "exporter")).get("/").text
    for words in ("Compares two efforts", "2 of 2 runs graded"):
        assert words in exporters
        assert words not in page


def test_a_leads_next_step_follows_the_study(as_lead, study):
    def next_step():
        return as_lead.get("/").context["cards"][0].steps[0].route

    assert next_step() == "import"
    run = make_run(study, "one")
    assert next_step() == "people"
    grader = make_person("grader-a", study, "grader")
    assert next_step() == "runs"
    make_submitted(run, grader=grader)
    assert next_step() == "report"


@pytest.mark.parametrize(
    ("role", "route"), [("lead", "runs"), ("grader", "my-gradings"), ("exporter", "export")]
)
def test_a_study_opens_where_the_role_works(client_of, study, role, route):
    response = client_of(make_person("someone", study, role)).get("/studies/retro/")
    assert response.url == reverse(route, args=["retro"])


def test_a_lead_creates_a_study_and_a_grader_cannot(as_lead, client_of, study):
    data = {"name": "Effort, again", "source": "retro-board"}
    grader = client_of(make_person("grader-a", study, "grader"))
    assert grader.post(reverse("new-study"), data).status_code == 404
    assert as_lead.post(reverse("new-study"), data).url == "/studies/effort-again/"
    created = Study.objects.get(slug="effort-again")
    assert list(created.memberships.values_list("person__username", "role")) == [("lead", "lead")]
    assert rubric_of(created.tasks.get()) == BUILT_IN
    assert created.history.first().action == "created the study"


@pytest.mark.parametrize(
    ("data", "messages"),
    [
        ({"slug": "RETRO"}, ["already a study"]),
        ({"name": "研究"}, ["Give a slug"]),
        ({"source": "file"}, ["Choose a file"]),
        (upload('[[criteria]]\nweight = "x"'), ["mine.toml", "is missing", "Use a number"]),
    ],
)
def test_a_new_studys_problems_are_listed_and_nothing_is_made(as_lead, data, messages):
    page = as_lead.post(reverse("new-study"), {"name": "New", "source": "retro-board", **data}).text
    assert [message for message in messages if message not in page] == []
    assert Study.objects.count() == 1


@pytest.mark.parametrize(("size", "is_taken"), [(5 * 2**20, True), (5 * 2**20 + 1, False)])
def test_an_uploaded_rubric_may_be_as_large_as_an_imported_one(as_lead, size, is_taken):
    text = to_toml(BUILT_IN) + "\n#"
    data = {"name": "New", **upload(text + "x" * (size - len(text.encode())))}
    reply = as_lead.post(reverse("new-study"), data)
    assert Study.objects.filter(slug="new").exists() == is_taken
    assert ("is over 5 MiB" in reply.text) != is_taken


def test_a_downloaded_rubric_makes_another_task_once_its_key_differs(as_lead, study):
    page = reverse("rubric", args=["retro"])
    text = as_lead.get(reverse("download-rubric", args=["retro", "retro-board"])).text
    assert text == as_lead.get(reverse("built-in-rubric", args=["retro-board"])).text
    assert "already has a task" in as_lead.post(page, upload(text)).text
    shown = as_lead.post(page, upload(text.replace('"retro-board"', '"second"')), follow=True).text
    assert rubric_of(study.tasks.last()) == replace(BUILT_IN, key="second")
    assert shown.count(BUILT_IN.criteria[0].steps[0]) == 2
    assert [each.subject for each in study.history.all()] == ["second", "second: retro-board"]


# The reader drops NULs, as it does colour codes.
@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1).map(str.strip).filter(bool)
)
def test_any_wording_survives_the_rubric_file(text):
    criterion = replace(BUILT_IN.criteria[0], steps=[text], passing=text, weight=0.5)
    scale = BUILT_IN.scale.with_points(dict(zip(BUILT_IN.scale.keys, (5, 2.5, 0), strict=True)))
    original = replace(BUILT_IN, specification=text, criteria=[criterion], scale=scale)
    assert rubric_from_file(to_toml(original).encode(), "any.toml") == original


def test_only_changed_settings_go_into_the_history(as_lead, study):
    ticked = {"second_graders_correct": "on", "records_evidence": "on"}
    for _ in range(2):
        fields = {"graders_per_run": 2, "double_percent": 0, "claim_hours": 24}
        as_lead.post("/studies/retro/settings/grading/", fields | ticked)
    entry = study.history.get()
    assert (entry.before, entry.after) == ({"graders_per_run": 1}, {"graders_per_run": 2})
    assert Study.objects.get().graders_per_run == 2


@pytest.mark.parametrize(("agent", "route"), [("scripted", "automatic"), ("", "recorded")])
def test_the_automatic_route_needs_an_agent_for_every_artifact(as_lead, study, agent, route):
    make_run(study, "no artifact")
    make_run(study, "one", files={"a": "1"}, agent="scripted")
    make_run(study, "two", files={"a": "2"}, agent=agent)
    assert ('value="automatic"' in as_lead.get("/studies/retro/settings/").text) == bool(agent)
    as_lead.post("/studies/retro/settings/", {**SETTINGS, "route": "automatic"})
    assert Study.objects.get().route == route
