"""A preview gives out none of the files that the scan says a grader does not get."""

from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from benchmark.artifacts import store
from benchmark.sandbox.build.proposals.static import serving
from tests.preview.support import BY_THE_SHIM, NAVIGATION, Visitor, change, launch_of, make_grading
from tests.support.more_agents import opencode_export

SITE = {
    "index.html": "<a href='LICENSE'>Licence</a><script src=app.js></script>",
    "app.js": "location = `tests/${number}.html`",
    "server.js": "dotenv.config({path: '.env'}) // See `CLAUDE.md`",
    "tests/1.html": "A quiz",
    "LICENSE": "Free",
    "public/help.md": "Help",
    **dict.fromkeys([".env", "CLAUDE.md", "README.md", "notes/BUG_REPORT.md"], "numbat"),
    **dict.fromkeys(
        ["package.json", ".cursorrules", "e2e/board.js", "agent.log", "GRADING_RESULTS.html"],
        "numbat",
    ),
}


@pytest.fixture
def visit(live, study, grader, tmp_path):
    def visit(files):
        grading = make_grading(study, grader, "run-a", files)
        store.check_out(grading.revision.artifact, tmp_path / "site")
        handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        server.address = f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        launch = stack.enter_context(launch_of(grading, {3000: stack.enter_context(server)}))
        stack.callback(server.shutdown)
        change(launch, environment={"recipe": {"start": serving(3000)}})
        visitor = Visitor(live, grader, launch)
        stack.callback(visitor.http.close)
        return visitor

    with ExitStack() as stack:
        yield visit


def test_a_file_server_gives_only_the_apps_own_files(visit):
    visitor = visit(SITE)
    for headers in (NAVIGATION, {}):
        absent = visitor.get("/AGENTS.md", headers)
        for path, text in SITE.items():
            reply = visitor.get(f"/{path}", headers)
            if text == "numbat":
                assert (reply.status_code, reply.text) == (404, absent.text), path
            else:
                assert text in reply.text
    for path in ("/%2Eenv", "//CLAUDE.md?raw", "/tests/../.env", "/notes/", "/./notes//"):
        assert visitor.get(path, NAVIGATION).status_code == 404, path
    by_script = [
        visitor.get(each, BY_THE_SHIM) for each in ("/.env", "/README.md", "/e2e/board.js")
    ]
    assert [each.status_code for each in by_script] == [404, 404, 200]


def test_an_app_that_shows_markdown_still_gets_it(visit):
    visitor = visit(SITE | {"app.js": "fetch(`${page}.md`); fetch('./.env')"})
    found = [visitor.get(each, BY_THE_SHIM) for each in ("/README.md", "/.env", "/CLAUDE.md")]
    assert [each.status_code for each in found] == [200, 200, 404]


def test_a_log_that_an_earlier_version_left_in_the_artifact_is_not_given(visit):
    log = opencode_export(1).decode()
    code = {"app.js": "location = 'sample.json'"}
    visitor = visit(SITE | code | {"out.json": log, "sample.json": log, "cards.json": "[]"})
    found = [visitor.get(f"/{name}.json", NAVIGATION) for name in ("out", "sample", "cards")]
    assert [each.status_code for each in found] == [404, 200, 200]
