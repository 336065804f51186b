"""A failed build is the artifact's only once our own checks find the machine sound."""

import secrets
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmark.artifacts import blobs, store
from benchmark.sandbox import actions, work
from benchmark.sandbox.build import checks
from benchmark.sandbox.models import Build
from benchmark.sandbox.runtimes import engine
from tests.sandbox.support import ask, launched, probe_app, revision_of, settled, smoked, whole_log
from tests.support.engine import BASE_IMAGE, engine_client, need_image
from tests.support.files import wheel_of
from tests.support.services import need_root

pytestmark = [pytest.mark.engine, pytest.mark.slow]


@pytest.fixture(autouse=True)
def _one_try(monkeypatch):
    monkeypatch.setattr(work, "TRIES", 1)


class Registry(ThreadingHTTPServer):
    """Has every Python package but `absent`, and is down for as many requests as it is told."""

    down_for = 0

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.strip("/").partition("-")[0]
            self.server.down_for -= 1
            status = 503 if self.server.down_for >= 0 else 404 if name == "absent" else 200
            link = f'<a href="/{name}-1-py3-none-any.whl">it</a>'.encode()
            body = wheel_of(name) if self.path.endswith(".whl") else link
            self.send_response(status)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass


@pytest.fixture
def registry(settings):
    """With `image`, a base image whose pip uses it."""
    settings.BUILD_NETWORK = "host"
    with Registry(("127.0.0.1", 0), Registry.Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.image = f"firsttry-test-base:{secrets.token_hex(4)}"
        steps = f"FROM {BASE_IMAGE}\nENV PIP_RETRIES=1 PIP_DISABLE_PIP_VERSION_CHECK=1"
        steps += f" PIP_INDEX_URL=http://127.0.0.1:{server.server_port}"
        build = ["docker", "buildx", "build", "--quiet", "--load", "--tag", server.image, "-"]
        subprocess.run(build, input=steps.encode(), check=True, capture_output=True)
        yield server
        server.shutdown()
    engine_client().images.remove(server.image, force=True)


def on(image, steps):
    files = probe_app(steps=steps)
    return files | {"Dockerfile": files["Dockerfile"].replace(BASE_IMAGE, image)}


def test_a_registry_that_is_down_is_ours_and_a_package_that_it_lacks_is_the_apps(study, registry):
    sound = revision_of(study, on(registry.image, "RUN pip install wanted"))
    registry.down_for = 1000
    result = smoked(sound)
    assert result.status == "environment-fault"
    assert "cannot reach the Python package registry" in result.diagnosis

    registry.down_for = 2  # It is back by the time that we check.
    launch = launched(sound)
    assert (launch.status, "tried once more" in whole_log(launch)) == ("ready", True)

    result = smoked(revision_of(study, on(registry.image, "RUN pip install absent")))
    assert (result.status, "package absent could not" in result.diagnosis) == ("build-failed", True)


def test_a_log_alone_does_not_show_that_the_network_is_down(study, registry):
    forged = "RUN echo pip install: getaddrinfo EAI_AGAIN, Network is unreachable; exit 1"
    assert smoked(revision_of(study, on(registry.image, forged))).status == "build-failed"


def test_a_well_known_host_that_is_out_of_reach_is_ours(study, registry, monkeypatch, free_address):
    host, _, port = free_address.partition(":")
    monkeypatch.setattr(checks, "DOWNLOAD_HOSTS", {host: int(port)})
    step = f"RUN echo pip: failed to download from {host}; exit 1"
    result = smoked(revision_of(study, on(registry.image, step)))
    assert (result.status, f"cannot reach {host}" in result.diagnosis) == (
        "environment-fault",
        True,
    )


def test_an_npm_install_with_no_network_is_ours_but_a_missing_lock_file_is_not(study, settings):
    need_image("node:24-slim")
    settings.BUILD_NETWORK = "none"

    def result_of(command):
        steps = f"FROM node:24-slim\nWORKDIR /app\nCOPY package.json .\nRUN {command}"
        files = {"Dockerfile": steps, "package.json": '{"dependencies": {"ms": "2"}}'}
        return smoked(revision_of(study, files))

    result = result_of("npm install --fetch-retries=0")
    assert (result.status, "npm package registry" in result.diagnosis) == (
        "environment-fault",
        True,
    )
    assert result_of("npm ci").status == "build-failed"


def test_a_builder_that_does_not_boot_is_ours(study, monkeypatch, free_address):
    name = f"firsttry-test-{secrets.token_hex(4)}"
    create = f"docker buildx create --name {name} --driver docker-container --driver-opt"
    subprocess.run(
        [*create.split(), f"image={free_address}/absent"], check=True, capture_output=True
    )
    revision = revision_of(study, probe_app())
    try:
        with monkeypatch.context() as broken:
            broken.setenv("BUILDX_BUILDER", name)
            assert smoked(revision).status == "environment-fault"
    finally:
        subprocess.run(["docker", "buildx", "rm", name], capture_output=True)
    assert ask(launched(revision)) == "hello"


def test_a_missing_build_network_is_ours(study, start_engine, monkeypatch, settings):
    settings.BUILD_NETWORK = ""
    monkeypatch.setenv("DOCKER_HOST", start_engine("--bridge=none").url)
    result = smoked(revision_of(study, probe_app(steps="RUN echo hello")))
    assert result.status == "environment-fault", result.diagnosis
    assert "even an empty build step" in result.diagnosis


def test_a_full_disk_that_only_the_engine_can_see_is_ours(study, start_engine, monkeypatch):
    need_root("mount a small disk")
    small = start_engine(disk="600m")
    monkeypatch.setenv("DOCKER_HOST", small.url)
    monkeypatch.setattr(engine, "free_disk", lambda info: 1 << 40)  # As with Docker Desktop.
    filling = "python -c \"open('big', 'wb').writelines([bytes(1 << 20)] * 700)\""
    crashing = launched(revision_of(study, probe_app(command=["sh", "-c", filling])))
    assert (crashing.status, "disk is full" in crashing.diagnosis) == ("environment-fault", True)
    actions.release(crashing.owner)
    result = smoked(revision_of(study, probe_app(steps=f"RUN {filling}")))
    assert (result.status, "disk is full" in result.diagnosis) == ("environment-fault", True)


@pytest.mark.parametrize("damaged", ["server.py", "Dockerfile"])
@pytest.mark.parametrize("mode", ["container", "dev"])
def test_a_damaged_stored_file_is_ours_and_its_repair_is_built(study, damaged, mode):
    revision = revision_of(study, probe_app(steps=f"# {secrets.token_hex(4)}"))
    (entry,) = (each for each in store.entries(revision.artifact) if each.path == damaged)
    content = blobs.read(entry.blob)
    blobs.path_of(entry.blob).write_bytes(b"?" * len(content))
    launch = launched(revision, mode)
    assert (launch.status, "checksum" in launch.diagnosis) == ("environment-fault", True)
    blobs.put(content)
    actions.restart(launch)
    assert ask(settled(launch)) == "hello"
    assert Build.objects.filter(status="ready").count() == 1
