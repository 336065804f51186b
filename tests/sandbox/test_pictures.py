"""The smoke test's pictures, with the real engine and the real browser image."""

import json
import secrets
import subprocess

import psutil
import pytest
from django.conf import settings as django_settings

from benchmark.artifacts import blobs
from benchmark.jobs.models import Job
from benchmark.probes import browser, image, pictures
from benchmark.sandbox import actions, upkeep
from benchmark.sandbox.accommodations import grant_variable
from benchmark.sandbox.build import buildkit
from tests.sandbox.support import revision_of, smoked
from tests.support.engine import engine_client, leftovers
from tests.support.factories import do_jobs
from tests.support.servers import wait_for

pytestmark = [pytest.mark.engine, pytest.mark.slow]

# Serves its folder to any origin, at each HOST:PORT that it is given.
SERVER = """
import http.server, os, sys, threading

class Handler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

open("key.txt", "w").write(os.environ.get("API_KEY", ""))
for address in sys.argv[1:]:
    host, port = address.split(":")
    server = http.server.ThreadingHTTPServer((host, int(port)), Handler)
    threading.Thread(target=server.serve_forever).start()
"""


def app(page, *addresses):
    command = ["python", "server.py", *(addresses or ["0.0.0.0:8000"])]
    dockerfile = (
        f"FROM python:3.12-slim\nWORKDIR /app\nCOPY . .\nEXPOSE 8000\nCMD {json.dumps(command)}"
    )
    return {"server.py": SERVER, "index.html": f"<!doctype html>{page}", "Dockerfile": dockerfile}


def page_that_calls(*hosts):
    """It tells where it is and which hosts answer, by throwing."""
    return f"""<h1>Board</h1><script type="module">
      new Intl.DateTimeFormat(navigator.language);
      document.createElement("canvas").getContext("webgl").clear(0);
      const answers = (host) => fetch(`http://${{host}}/`).then(() => [host], () => []);
      const reached = await Promise.all({json.dumps(hosts)}.map(answers));
      throw new Error(`${{location.host}} reached ${{reached.flat().join(" ")}}`);
    </script>"""


def threw(words):
    return f"The first page has a script error: `Error: {words}`."


def browsers_of(installation_id):
    things = leftovers(installation_id)
    return [each for each in things if each.attrs.get("Config", {}).get("WorkingDir") == "/tmp"]


def size_of(digest):
    data = blobs.read(digest)
    assert data[8:16] == b"WEBPVP8X"
    return tuple(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))


def test_a_confined_browser_sees_the_app_on_localhost_as_docker_would_publish_it(
    study, browser_image, monkeypatch
):
    found, read = {}, browser.Talk.hear

    def inspect_and_read(*arguments):
        upkeep.reclaim()  # It must not take the app for a stray.
        [container] = browsers_of(django_settings.INSTALLATION_ID)
        found.update(container.attrs)
        return read(*arguments)

    monkeypatch.setattr(browser.Talk, "hear", inspect_and_read)
    page = page_that_calls("localhost:8001", "127.0.0.1:8001", "localhost:8002", "app:8000")
    revision = revision_of(study, app(page, "127.0.0.1:8002", "0.0.0.0:8001", "0.0.0.0:8000"))
    grant_variable(revision.run, "MODEL", "wombat", reason="To start", by="lead")

    result = smoked(revision)

    picture = revision.pictures.current().get()
    assert (result.status, picture.fault) == ("ready", "")
    assert result.diagnosis == threw("localhost:8000 reached localhost:8001 127.0.0.1:8001")
    sizes = [size_of(each) for each in (picture.desktop, picture.phone, picture.thumbnail)]
    assert sizes == [(1280, 800), (390, 844), (560, 350)]
    host, (network,) = found["HostConfig"], found["NetworkSettings"]["Networks"]
    assert network.startswith(found["Name"][1:].rpartition("-")[0])  # The app's own.
    assert (host["CapDrop"], host["ReadonlyRootfs"], found["Mounts"]) == (["ALL"], True, [])
    assert (host["Memory"], host["PidsLimit"], found["Config"]["User"]) == (1 << 30, 512, "65534")
    assert "wombat" not in json.dumps(found)
    assert not leftovers(django_settings.INSTALLATION_ID)


def test_a_compose_app_has_its_published_ports_and_no_others(study, browser_image):
    page = page_that_calls("localhost:4000", "localhost:8000", "api:8000")
    compose = """
services:
  web: {build: ., ports: ["80:8000"], networks: [front]}
  api: {build: ., ports: ["4000:8000"], networks: [back]}
networks: {front: {}, back: {}}
"""
    result = smoked(revision_of(study, app(page) | {"compose.yaml": compose}))

    assert (result.status, result.diagnosis) == ("ready", threw("localhost reached localhost:4000"))


def test_a_dev_server_on_loopback_is_seen_in_a_corrections_revision(study, browser_image):
    files = app(page_that_calls("localhost:8001"))
    del files["Dockerfile"]
    start = "python server.py 127.0.0.1:8001 127.0.0.1:8000"
    recipe = {"base_image": "python:3.12-slim", "start": start, "ports": [8000]}
    actions.set_recipe(study.tasks.get(), recipe)
    delivered = revision_of(study, files)
    revision = delivered.run.revisions.create(artifact=delivered.artifact, number=1, owner="owner")

    result = smoked(revision).modes["dev"]

    assert result.diagnosis == threw("localhost:8000 reached localhost:8001")
    assert revision.pictures.get().mode == "dev"


def test_a_blank_page_is_noted_with_its_error_and_without_its_secret(study, browser_image):
    page = """<body style="background: linear-gradient(135deg, teal, navy)">
      <p hidden>Unseen</p><script type="module">
      throw new TypeError(`Bad key ${await (await fetch("key.txt")).text()}`)</script>"""
    revision, key = revision_of(study, app(page)), "sk-7Xq2Lm9Rt4Vb8Zc1Nh5Kd3Wf6"
    grant_variable(revision.run, "API_KEY", key, reason="To start", by="lead")

    result = smoked(revision)

    assert result.status == "ready"
    assert result.diagnosis.startswith(
        "The first page is blank. It has a script error: `TypeError: Bad key "
    )
    assert key[:8] not in result.diagnosis + result.telling_lines


def test_a_script_from_another_site_is_put_down_to_the_closed_network(study, browser_image):
    page = """<h1>Board</h1><script src="https://cdn.example/vue.js"></script>
      <script>Vue.createApp()</script>"""
    revision = revision_of(study, app(page))

    result = smoked(revision)

    assert result.diagnosis.startswith(
        "The first page needs `cdn.example`, and this study keeps running apps off the network. "
        "That is no fault of the app"
    )
    assert revision.pictures.get().lacks == ["cdn.example"]


def test_a_page_that_hangs_the_browser_is_no_fault_of_the_app(study, browser_image, monkeypatch):
    monkeypatch.setattr(pictures, "SECONDS", 0.5)
    revision = revision_of(study, app("<script>while (true);</script>"))

    result = smoked(revision)

    assert (result.status, result.diagnosis) == ("ready", "")
    assert revision.pictures.get().fault == "The browser was stopped at its limit of 0.5 seconds."
    assert not leftovers(django_settings.INSTALLATION_ID)

    def is_caught_up_on(load):
        monkeypatch.setattr(psutil, "getloadavg", lambda: (load, load, load))
        pictures.catch_up()
        return Job.objects.filter(name=pictures.JOB).exists()

    assert [is_caught_up_on(0), is_caught_up_on(10_000)] == [False, False]
    pictures.ask_for_missing([revision])
    do_jobs()
    assert revision.pictures.get().fault == pictures.TOO_BUSY
    assert [is_caught_up_on(10_000), is_caught_up_on(0)] == [False, True]


def test_an_image_that_cannot_be_built_is_tried_once_and_the_pictures_follow_when_it_can(
    study, browser_image, settings, monkeypatch, tmp_path, request
):
    dockerfile, builds, build = tmp_path / "Dockerfile", [], buildkit.run
    dockerfile.write_text(f"FROM {browser_image}\nRUN exit 3\n")
    settings.BROWSER_IMAGE = tag = f"firsttry-test-{secrets.token_hex(4)}"
    request.addfinalizer(lambda: image._last_failure().unlink(missing_ok=True))
    request.addfinalizer(lambda: image.find() and engine_client().images.remove(tag))
    monkeypatch.setattr(image, "dockerfile", lambda: dockerfile)
    monkeypatch.setattr(buildkit, "run", lambda *each: builds.append(each[1]) or build(*each))
    assert "The first smoke test will build it" in image.check().finding
    revision = revision_of(study, app("<h1>Board</h1>"))

    actions.smoke_test(revision)
    do_jobs("build")
    assert revision.smoke_tests.get().status == "ready"  # With no wait for the image.
    do_jobs()
    pictures.ask_for_missing([revision])
    do_jobs()
    pictures.catch_up()

    assert sum(tag in options for options in builds) == 1
    assert not Job.objects.filter(name=pictures.JOB)
    assert revision.pictures.get().fault == pictures.NO_IMAGE
    check = image.check()
    assert (check.state, "exit code: 3" in check.finding) == ("warning", True)
    assert f"docker build -t {tag} - < {dockerfile}" in check.cure

    dockerfile.write_text(f"FROM {browser_image}\n")
    monkeypatch.setattr(image, "REST_SECONDS", 0)
    assert image.find_or_build(lambda: None)
    pictures.catch_up()
    do_jobs()

    assert image.check().state == "ok"
    assert revision.pictures.current().get().desktop
    assert revision.smoke_tests.values_list("status", "diagnosis").get() == ("ready", "")


def test_the_browser_ends_with_a_killed_command_and_the_next_one_finishes(
    installation, browser_image
):
    installation.env["FIRSTTRY_BROWSER_IMAGE"] = browser_image
    source = installation.folder / "runs" / "one"
    source.mkdir(parents=True)
    for name, text in app("<script>while (true);</script>").items():
        (source / name).write_text(text)
    (installation.folder / "rubric.toml").write_text('key = "app"\n[[criteria]]\ntitle = "Starts"')
    rubric = installation.folder / "rubric.toml"
    installation.run("import", source.parent, "--study", "s", "--rubric", rubric)
    [own] = installation.ids()

    with subprocess.Popen([*installation.program, "smoke", "s"], env=installation.env) as command:
        try:
            wait_for(lambda: any(each.status == "running" for each in browsers_of(own)), 120)
        finally:
            command.kill()
    wait_for(lambda: not browsers_of(own), 25)  # Sooner than the page's own time runs out.

    installation.env["FIRSTTRY_BROWSER_IMAGE"] = "none"
    assert "1 ready" in installation.run("smoke", "s").stdout
    assert not leftovers(own)
