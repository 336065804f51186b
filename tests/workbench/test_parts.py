"""A reply holds only the parts that the page lacks, and leaves the page as a new one would be."""

import re

import pytest
from django.template.loader import get_template

from benchmark.sandbox.models import Launch
from benchmark.studies.models import Criterion, Level, Run
from grading.blinding.gradings import OwnGrading
from grading.workbench.parts import Parts
from tests.support.factories import make_person, make_run
from tests.support.http_grader import KEYS, digests_in


def parts_in(html):
    """By id. Only a part's own element starts a line."""
    pieces = re.split(r'^(?=<\w+ (?:type="button" )?id=")', html, flags=re.MULTILINE)[1:]
    return {re.search(r'id="([^"]+)"', piece)[1]: piece.strip() for piece in pieces}


class Tab:
    def __init__(self, client, address):
        self.client, self.address = client, address
        self.digests = digests_in(client.get(address).text)
        self.parts = self.stored()

    def stored(self):
        return parts_in(self.client.get(f"{self.address}state/").text)

    def ask(self, action, status=200, **fields):
        """Returns the ids of the parts that came."""
        send = self.client.get if action == "state" else self.client.post
        reply = send(f"{self.address}{action}/", fields, headers={"Shown-Parts": self.digests})
        assert reply.status_code == status
        came = parts_in(reply.text)
        assert bool(came.pop("refusal", "")) == (status != 200)
        self.parts |= came
        self.digests = digests_in(reply.text)
        assert self.parts == self.stored()
        return set(came) - {"digests"}

    def mark(self, key, kind="first-try", status=200, **fields):
        version = re.search(r'data-version="(\d+)"', self.parts[f"head-{key}"])[1]
        return self.ask("mark", status, key=key, kind=kind, version=version, revision=0, **fields)


@pytest.fixture
def grader(study):
    make_run(study, "a", {"model": "Kestrel"}, files={"Dockerfile": "FROM scratch"})
    return make_person("grader", study, "grader")


@pytest.fixture
def tab(grader, client_of):
    client = client_of(grader)
    return Tab(client, client.post("/studies/retro/grade/next/").url)


def test_a_mark_brings_its_criterion_and_the_count_and_no_change_brings_nothing(tab):
    assert tab.ask("state") == set()
    assert tab.mark(1) == {"head-1", "verdicts-1", "next-step"}
    assert tab.ask("note", key=4, text="Slow.") == {"head-4"}
    assert tab.ask("rate", key="polish", value=4) == {"rating-1"}
    assert tab.mark(2, "broken", status=422) == set()


def test_blocking_correcting_and_locking_bring_all_that_they_change(tab):
    assert "head-14" in tab.mark(2, "broken", reason="No.", blocks=1)
    assert "head-14" in tab.mark(2, "clear")
    came = tab.ask("write", number=1, version=0, message="It is slow.", keys=[3])
    assert {"heading", "corrections", "correction-count", "verdicts-3"} <= came
    tab.ask("withdraw", number=1)
    for key in KEYS:
        tab.mark(key)
    assert {"heading", "launches", "verdicts-14", "rating-1"} <= tab.ask("submit")


def test_a_stale_tab_is_brought_up_to_date_with_its_refusal(tab):
    other = Tab(tab.client, tab.address)
    tab.mark(1)
    tab.mark(13)
    assert {"head-1", "head-13"} <= other.mark(1, "fails", status=409)


def test_a_mark_leaves_the_launches_to_the_state_unless_it_is_refused(tab):
    def mark(version):
        fields = {"key": 1, "kind": "first-try", "version": version, "revision": 0}
        shown = {"Shown-Parts": tab.digests}
        reply = tab.client.post(f"{tab.address}mark/", fields, headers=shown)
        tab.parts |= parts_in(reply.text)
        tab.digests = digests_in(reply.text)
        return parts_in(reply.text)

    assert Launch.objects.update(status="starting") == 2
    assert "launches" not in mark(version=0)
    assert tab.ask("state") == {"launches"}
    Launch.objects.update(status="ready")
    assert {"refusal", "launches"} <= set(mark(version=0))


def test_a_changed_rubric_brings_the_heading_that_tells_the_page_so(tab):
    Criterion.objects.filter(key="5").update(passing="It is there.")
    assert "heading" in tab.ask("state")


def test_digests_do_not_depend_on_what_a_grader_may_not_see(tab):
    Run.objects.update(name="another-name")
    assert Level.objects.update(name="Plover") == 1
    assert tab.ask("state") == set()


def test_each_part_is_given_every_field_that_its_template_reads(tab, grader):
    own = OwnGrading(grader, tab.address.split("/")[2])
    for part in Parts(own.show(), own.standing, own.launches()).all:
        source = get_template(f"workbench/{part.template}").template.source
        read = re.findall(r"\b(grading|criterion|standing)\.(\w+)", source)
        assert source
        assert [(name, field) for name, field in read if field not in part.values[name]] == []
