"""An app gets its secrets. Logs, documents, transcripts on screen, exports and bundles do not."""

import zipfile

import pytest
from django.core.management import call_command

from benchmark.artifacts import secret_scan, store
from benchmark.artifacts.intake import read_delivery
from benchmark.artifacts.secret_scan import REMOVED
from benchmark.sandbox import accommodations, actions
from benchmark.sandbox.diagnose import logs
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.launch import attempts
from benchmark.studies.models import Run
from grading.blinding.documents import Documentation
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.exports.actions import export
from grading.exchange.exports.catalogue import TABLES
from tests.support.evidence import page_of, record
from tests.support.factories import make_person, make_run, make_submitted
from tests.support.transcripts import stored

# Made up, and in pieces so that no scanner takes this file for a leak.
RANDOM = "q7Lm2Xw9" + "Rt4Vb8Nc1Zk5Hs3Yd6Gf0Jp2Ue9Aa4Bi"
KEY, OTHER_KEY, GRANTED = f"sk-ant-{RANDOM}", f"ghp_{RANDOM[4:]}", "granted-by-a-lead"


@pytest.mark.parametrize(
    ("path", "text", "values"),
    [
        (".env", f"PORT=3000\nMODEL_KEY={KEY}", [KEY]),
        ("api/.env.local", 'export DB_PASSWORD="hunter2 and more" # ours', ["hunter2 and more"]),
        (".env", "URL=postgres://app:S3cr3t-pw@db.example.org/app", ["S3cr3t-pw"]),
        (".env", "SECRET=my-own-phrase\r\n".encode("utf-16"), ["my-own-phrase"]),
        (".env", "\ufeffSECRET=my-own-phrase\r\n", ["my-own-phrase"]),
        ("app.js", f'const clientSecret = "{RANDOM}"; use("{OTHER_KEY}")', [OTHER_KEY, RANDOM]),
        ("a.pem", f"-----BEGIN PRIVATE KEY-----\n{RANDOM}\n-----END PRIVATE KEY-----", [RANDOM]),
        (".env", "JWT_SECRET=your-secret-here\nDB_PASSWORD=postgres\nNODE_ENV=development", []),
        ("compose.yaml", f"environment:\n  - JWT_SECRET={RANDOM}", [RANDOM]),
        ("auth.js", f"process.env.JWT_SECRET || '{RANDOM}'", [RANDOM]),
        ("app.py", f"os.getenv('SECRET_KEY', '{RANDOM}')", [RANDOM]),
        ("examples/app/.env", "DB_PASSWORD=S3cr3t-pw", ["S3cr3t-pw"]),
        (".env", "MODEL=zephyr-3-5-medium-20241022\nKEYCLOAK_REALM=retro-board", []),
        ("a.js", "const authToken = 'retroBoardAuthTokenKey'; token = user.session.token2", []),
        (".env", "ADMIN_PASSWORD=Demo-1234\nDB_PASSWORD=Zq8vLm2xTt91pw", ["Zq8vLm2xTt91pw"]),
        (".env.example", "DB_PASSWORD=S3cr3t-pw", []),
        ("seed.js", 'users.add({password: "password123"}); const storageKey = "board-v1-2"', []),
        ("compose.yaml", "URL: postgres://app:app_password@db/app", []),
    ],
)
def test_what_counts_as_a_secret(db, path, text, values):
    content = text if isinstance(text, bytes) else text.encode()
    artifact = store.save_contents(
        {path: content, "README.md": b"Use Demo-1234 or Zq8vLm2xTt91pw."}
    )
    found = secret_scan.in_artifact(artifact.digest)
    assert [each.value for each in found] == values
    assert bool(values) == (secret_scan.Secrets(found).hide_in_file(content) != content)


def test_one_runs_weak_secret_leaves_the_code_of_others_as_it_is(db):
    own = store.save_contents({".env": b"SECRET_KEY=secret_key"})
    found = secret_scan.in_artifact(own.digest)
    for variable in [("FLASK_APP", "app.py"), ("DB_PASSWORD", "postgres"), ("PIN_PASS", "x9k")]:
        found += secret_scan.in_variable(*variable)
    hide = secret_scan.Secrets(found).hide_in_data
    code = "app.secret_key = 1; run('app.py', 'postgres:16')"
    said = [code, "SECRET_KEY=secret_key", "variable PIN_PASS=x9k", {"PIN_PASS": "x9k"}]
    assert hide(said) == [
        code,
        f"SECRET_KEY={REMOVED}",
        f"variable PIN_PASS={REMOVED}",
        {"PIN_PASS": REMOVED},
    ]


def test_the_lead_is_told_on_import_and_the_app_keeps_its_file(db, tmp_path):
    (tmp_path / "index.html").write_text("<p>")
    (tmp_path / ".env").write_text(f"KEY={KEY}")
    delivery = read_delivery(tmp_path, "run")
    [warning] = delivery.warnings
    assert ("keys or passwords in .env." in warning, KEY in warning) == (True, False)
    assert store.read(store.entries(delivery.artifact)[0]) == f"KEY={KEY}".encode()


@pytest.fixture
def run(study):
    files = {".env": f"KEY={KEY}", "README.md": f"Use {KEY}"}
    run = make_run(study, "leaky", files=files)
    run.transcripts.create(**vars(stored(f"It is {KEY}, or else {OTHER_KEY}".encode())))
    granted = accommodations.grant_variable(run, "TOKEN", GRANTED, reason="Needed", by="lead")
    accommodations.grant_variable(run, "NODE_ENV", "production", reason="Needed", by="lead")
    accommodations.withdraw(granted)
    grading = make_submitted(run)
    grading.marks.update(note=f"It prints {KEY}")
    record(grading, "1", "request", f"GET /?key={KEY}&other={OTHER_KEY}&token={GRANTED} failed")
    record(grading, "1", "download", "Downloaded 'keys.txt'", f"{KEY} {OTHER_KEY}".encode())
    actions.smoke_test(run.revisions.get())
    for test in run.revisions.get().smoke_tests.all():
        LogFile(test.key).write([f"key={KEY} token={GRANTED} in production"])
        attempts.record(test, status="start-failed", diagnosis="It failed.", telling_lines=KEY)
    return run


def leaks(text):
    return [each for each in (KEY, OTHER_KEY, GRANTED) if each in text]


def test_nothing_that_is_shown_or_exported_has_them(study, run, client_of):
    revision, lead = run.revisions.get(), client_of(make_person("lead", study, "lead"))
    test = revision.smoke_tests.first()
    assert logs.read_all(test) == [f"key={REMOVED} token={REMOVED} in production"]
    assert test.telling_lines == REMOVED
    assert REMOVED in Documentation(revision.artifact, study).read(0).html
    transcript = f"/studies/retro/runs/{run.pk}/transcripts/{run.transcripts.get().pk}"
    grading, listed = run.gradings.get(), "/studies/retro/report/runs/"
    download = f"/studies/retro/gradings/g-{grading.uid}/files/{grading.evidence.last().blob}/"
    for address in (
        f"{transcript}/view/",
        f"{transcript}/text/1/",
        page_of(grading, "1"),
        download,
        listed,
    ):
        page = lead.get(address)
        assert (REMOVED in page.text, leaks(page.text)) == (True, [])
    for blinded in (False, True):
        tables = {t: b"".join(export(study, t, "csv", blinded=blinded)).decode() for t in TABLES}
        assert leaks(str(tables)) == []
        assert "production" in tables["accommodations"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("complete", [False, True])
def test_a_bundle_has_them_only_if_it_is_to_be_complete(run, tmp_path, complete):
    path = tmp_path / "bundle.zip"
    call_command("export", "retro", "--bundle", "-o", path, *["--complete"] * complete)
    with zipfile.ZipFile(path) as bundle:
        text = b"".join(map(bundle.read, bundle.namelist())).decode()
    assert len(leaks(text)) == 3 * complete
    warnings = "\n".join(import_bundle(path, "copy").warnings)
    assert ("lacks the secrets in: .env, README.md" in warnings) != complete
    copy = Run.objects.get(study__slug="copy").revisions.get().artifact
    assert store.read(store.entries(copy)[0]).decode() == f"KEY={KEY if complete else REMOVED}"
