"""An app with a front end, an API and real PostgreSQL, graded in the browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmark.sandbox import actions
from grading.scoring.models import Mark
from tests.support.engine import BASE_IMAGE, need_image
from tests.support.factories import make_person, make_run, make_study
from tests.support.workbench import BUILD_SECONDS, Workbench

pytestmark = [pytest.mark.browser, pytest.mark.engine, pytest.mark.slow]

FOLDER = Path(__file__).parent / "guest_book"
SOURCE = {name: (FOLDER / name).read_text() for name in ("api/api.py", "web/index.html")}
WITH_DRIVER = f"FROM {BASE_IMAGE}\nRUN pip install pg8000==1.31.5\nWORKDIR /app\nCOPY . .\n"
COMPOSED = {
    "api/Dockerfile": f"{WITH_DRIVER}CMD python api.py",
    "web/Dockerfile": f"FROM {BASE_IMAGE}\nWORKDIR /app\nCOPY . .\nCMD python -m http.server 80",
    "compose.yaml": """
services:
  web: {build: web, ports: ["5173:80"], depends_on: [api]}
  api:
    build: api
    ports: ["8000:8000"]
    environment: {DB_HOST: db}
    depends_on: {db: {condition: service_healthy}}
  db:
    image: postgres:17
    environment: {POSTGRES_USER: guest, POSTGRES_PASSWORD: word, POSTGRES_DB: book}
    volumes: ["entries:/var/lib/postgresql/data"]
    healthcheck: {test: pg_isready -h 127.0.0.1 -U guest, interval: 500ms, retries: 200}
volumes: {entries: }
""",
}
ALONE = {
    "Dockerfile": f"{WITH_DRIVER}EXPOSE 5173 8000\n"
    "CMD python api/api.py & python -m http.server --directory web 5173"
}
GIVEN = [
    {"address": "postgres://guest:word@localhost:5432/book"},
    {
        "address": "smtp://localhost",
        "image": BASE_IMAGE,
        "command": "sh -c 'python -m http.server 8025 & python -m http.server 1025'",
    },
]


@pytest.fixture
def open_bench(live, page, settings):
    def grade(files, services=()):
        settings.BUILD_NETWORK = "host"  # For the driver, on a machine that routes no other.
        study = make_study()
        study.tasks.get().criteria.update(mode="", panes=1, layer="interface")
        actions.set_services(study.tasks.get(), list(services))
        make_run(study, "only-run", files=SOURCE | files)
        live.sign_in(page, make_person("grader", study, "grader"))
        page.goto(f"{live.url}/studies/retro/grade/")
        bench = Workbench(page).grade_next()
        bench.wait_for_app()
        return bench

    return grade


def sign(pane, words):
    pane.get_by_label("Your words").fill(words)
    pane.get_by_role("button", name="Sign").click()


@pytest.mark.parametrize(
    ("files", "services", "database"),
    [(COMPOSED, [], "db"), (ALONE, GIVEN, "postgres")],
    ids=["Compose", "task's service"],
)
def test_it_is_graded_with_its_database(open_bench, page, files, services, database):
    need_image("postgres:17")
    bench = open_bench(files, services)
    sign(bench.pane(), "First")
    expect(bench.pane().get_by_role("listitem")).to_have_text(["First"])

    page.get_by_label("More ways to restart").click()
    page.get_by_role("button", name="Replace the container").click()
    launch = page.locator(".launch[data-mode=container]")
    expect(launch).to_have_attribute("data-starts", "2", timeout=BUILD_SECONDS)
    sign(bench.pane(), "Second")
    expect(bench.pane().get_by_role("listitem")).to_have_text(["First", "Second"])

    if services:
        with page.expect_popup() as opened:
            page.get_by_role("link", name="mail").click()
        expect(opened.value.get_by_role("heading")).to_contain_text("Directory listing")
        opened.value.close()
    page.get_by_role("button", name="Logs").click()
    log = page.get_by_role("log")
    expect(log).to_contain_text("POST /entries")
    page.get_by_role("group", name="Whose log").get_by_role("button", name=database).click()
    expect(log).to_contain_text("ready to accept connections")
    expect(log).not_to_contain_text("POST /entries")

    for key in range(1, 15):
        bench.expect_current(str(key))
        bench.press("3")
    bench.expect_saved()
    assert Mark.objects.filter(outcome="first-try").count() == 14


def test_a_grader_can_look_at_what_still_runs_of_an_app_that_has_failed(open_bench, page, new_page):
    new_page.provokes(".*entries.*", ".*Failed to fetch.*")
    broken = "services: {web: {build: web, ports: ['5173:80']}, api: {build: api, ports: [8000]}}"
    bench = open_bench(COMPOSED | {"compose.yaml": broken})
    bench.wait_for_status("The service api exited with code 1")
    expect(bench.pane().get_by_role("heading")).to_have_text("Guest book")
