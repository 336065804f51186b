from benchmark.probes.findings import Found, Recorded
from grading.scoring.shown_evidence import Entry, of_findings
from tests.support.factories import make_run
from tests.support.probes import add_findings, make_probe
from tests.support.queries import counting_queries


def test_a_findings_evidence_comes_in_the_types_of_a_marks_in_one_query(study):
    run = make_run(study, "a", files={"Dockerfile": "FROM scratch"})
    recorded = [
        Recorded("picture", "before", 1, b"1", "image/webp"),
        Recorded("step", "clicked", 2),
        Recorded("console", "failed", 1),
        Recorded("picture", "at the end", 1, b"2", "image/webp"),
        Recorded("picture", "at the end", 2, b"3", "image/webp"),
    ]
    results = {"3": Found("works", "Yes.", recorded), "4": "works"}
    full, bare = add_findings(make_probe(run.task), run.revisions.get(), results).findings.all()

    with counting_queries() as queries:
        shown = of_findings([full.pk, bare.pk], str.upper, lambda blob: f"/{blob}/")

    assert len(queries) == 1
    assert not shown[bare.pk]
    (only,) = shown[full.pk].rounds
    assert [each.caption[:6] for each in only.earlier_pictures] == ["BEFORE"]
    assert [each.caption for each in only.pictures] == [f"AT THE END, pane\xa0{n}" for n in "12"]
    assert only.entries == [Entry("step", "CLICKED", 2), Entry("console", "FAILED", 1)]
    assert shown[full.pk].summary == "3 pictures, 1 step"
    assert shown[full.pk].errors == "1 console error"


def test_a_picture_from_before_is_large_and_comes_before_the_last(study):
    run = make_run(study, "a", files={"Dockerfile": "FROM scratch"})
    captions = ["Before the restart", "Signing in", "At the end"]
    recorded = [Recorded("picture", each, 1, each.encode(), "image/webp") for each in captions]
    results = {"12": Found("fails", "Gone.", recorded)}
    found = add_findings(make_probe(run.task), run.revisions.get(), results).findings.get()

    (only,) = of_findings([found.pk], str, str)[found.pk].rounds

    assert [each.caption for each in only.large_pictures] == ["Before the restart", "At the end"]
    assert [each.caption for each in only.small_pictures] == ["Signing in"]
