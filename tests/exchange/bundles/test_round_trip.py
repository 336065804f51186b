import pytest
from django.apps import apps
from django.db import connection

from benchmark.artifacts import store
from benchmark.inputs import BadInput
from benchmark.jobs.models import Job
from benchmark.sandbox.actions import smoke_test
from benchmark.sandbox.diagnose import logs
from benchmark.studies.models import Study
from grading.accounts.models import Membership, Person
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.bundles.detect import is_bundle
from grading.exchange.bundles.parts import PARTS
from grading.exchange.bundles.parts.left_out import NOT_BUNDLED
from grading.reports.data.report import build_report
from grading.reports.render.formats import FORMATS
from grading.scoring import history
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.whole_study import results_of


def test_every_model_and_field_is_carried_or_left_out_with_a_reason():
    """If this fails, add yours to grading/exchange/bundles/parts/."""
    carried = {part.model._meta.label for part in PARTS}
    carried |= {f"{p.model._meta.label}.{f.column.name}" for p in PARTS for f in p.fields}
    known, forgotten = set(), []
    for model in apps.get_models():
        app, label = model._meta.app_label, model._meta.label
        columns = [*model._meta.concrete_fields, *model._meta.many_to_many]
        fields = [f"{label}.{c.name}" for c in columns if not c.primary_key and c.name != "study"]
        known |= {app, label, *fields}
        if app not in NOT_BUNDLED and label not in NOT_BUNDLED:
            names = fields if label in carried else [label]
            forgotten += [name for name in names if name not in carried | NOT_BUNDLED.keys()]
    assert forgotten == []
    assert NOT_BUNDLED.keys() <= known - carried


def test_a_bundle_gives_the_same_study_with_no_access_and_no_work(
    whole, bundle_of, unpacked, everything, settings, tmp_path
):
    path, expected = bundle_of(whole), results_of(whole)
    members = unpacked(path)
    assert [part.name for part in PARTS if not members.records(part.name)] == []
    assert {"tables/marks.csv", "tables/codebook.csv"} < members.keys()
    secrets = [*Person.objects.values_list("password", flat=True), settings.SECRET_KEY]
    secrets += [key for pair in whole.gradings.values_list("code", "owner_key") for key in pair]
    assert not [each for each in secrets if each.encode() in b"".join(members.values())]

    # As in another installation: no stored files, another key, and other people.
    settings.HOME, settings.SECRET_KEY = tmp_path, "another"
    for person in Person.objects.all():
        Person.objects.filter(pk=person.pk).update(username=f"once-{person.username}")
    before, roles, jobs, stages = everything(), Membership.objects.count(), Job.objects.count(), []
    preview = import_bundle(path, "copy", dry_run=True)
    assert everything() == before
    assert not (tmp_path / "blobs").exists()
    summary = import_bundle(path, "copy", progress=lambda stage, *_: stages.append(stage))
    assert (summary, summary.added["mark"]) == (preview, 168)
    assert {"Checking", "Reading", "Storing the files"} < set(stages)

    copy = Study.objects.get(slug="copy")
    assert results_of(copy) == expected
    assert any('"decided": "after-one-correction"' in row for row in expected["marks", False])
    assert (Membership.objects.count(), Job.objects.count()) == (roles, jobs)
    assert not Person.objects.get(username="retro-ann").has_usable_password()
    delivered = copy.runs.get(name="B-5").revisions.first()
    assert [(e.permissions, e.link) for e in store.entries(delivered.artifact)] == [
        (0o755, ""),
        (0o644, "bin/start"),
        (0o600, ""),
    ]
    assert store.listing(delivered.artifact)[1] == [store.Folder("data", 0o777)]
    assert logs.read_all(delivered.smoke_tests.get()) == ["Step 1", "Error: no server.js"]
    again = unpacked(bundle_of(copy))
    for part in PARTS:
        records = members.records(part.name)
        assert again.records(part.name)[: len(records)] == records, part.name

    before = everything()
    assert import_bundle(path, "COPY").added == import_bundle(path, "retro").added == {}
    assert everything() == before


def test_a_bundle_fills_a_study_with_no_runs_and_is_never_merged(
    whole, bundle_of, unpacked, exported
):
    path = unpacked(bundle_of(whole)).pack(folder="unpacked and packed again/")
    empty = make_study("empty")
    empty.tasks.update(specification="The lead's own words")
    assert is_bundle(path)
    assert "give way to the bundle's" in " ".join(import_bundle(path, "empty").warnings)
    empty.refresh_from_db()
    assert (empty.name, empty.seed) == ("Empty", whole.seed)
    assert exported(empty, "runs") == exported(whole, "runs")
    assert empty.history.last().before["tasks"][0]["specification"] == "The lead's own words"

    make_run(make_study("other"), "its-own")
    history.record(whole, None, "downloaded", "runs")
    assert import_bundle(bundle_of(whole), "empty").added == {}
    history.record(whole, None, "changed settings")
    path = bundle_of(whole)
    for slug in ("other", "empty"):
        with pytest.raises(BadInput, match="cannot be merged"):
            import_bundle(path, slug)


def test_others_can_write_until_a_bundles_rows_are_ready(transactional_db, bundle_of, exported):
    make_submitted(make_run(study := make_study(), "a"), grader=make_person("ann", study, "grader"))
    path, expected, others = bundle_of(study), exported(study, "marks"), []
    Person.objects.update(username="once-ann")

    def meanwhile(stage, done, total):
        if stage == "Saving":
            assert not connection.in_atomic_block
            others.append(make_submitted(make_run(make_study(f"other-{len(others)}"), "b")))
            make_person("ann" if len(others) == 1 else "bea")

    with pytest.raises(BadInput, match="'ann' has just been added"):
        import_bundle(path, "copy", progress=meanwhile)
    Person.objects.get(username="ann").delete()
    import_bundle(path, "copy", progress=meanwhile)
    assert exported(Study.objects.get(slug="copy"), "marks") == expected
    assert [each.marks.count() for each in others] == [14, 14]


def test_the_report_is_the_same_though_queued_smoke_tests_are_left_out(study, bundle_of):
    for final in (False, True):
        run = make_run(study, f"final-{final}", files={"Dockerfile": "FROM scratch"}, final=final)
        make_submitted(run)
        smoke_test(run.revisions.get())
    import_bundle(bundle_of(study), "copy")
    original, copy = (
        FORMATS["json"](build_report(Study.objects.get(slug=slug))) for slug in ("retro", "copy")
    )
    assert '"final": 1' in original
    assert copy.replace('"copy"', '"retro"') == original
