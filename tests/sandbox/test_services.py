"""A task's services, on real Redis. tests/end_to_end has an app on real PostgreSQL."""

import pytest

from benchmark.sandbox import actions
from benchmark.sandbox.runtimes import engine
from tests.sandbox.support import ask, get, launched, probe_app, revision_of, settled, smoked
from tests.support.engine import BASE_IMAGE, engine_client, need_image

pytestmark = [pytest.mark.engine, pytest.mark.slow]


def count(launch, host="localhost", port=6400):
    """Adds one to a counter in Redis, from inside the app's container."""
    script = (
        f"import socket; s = socket.create_connection(('{host}', {port}));"
        "s.sendall(b'AUTH word\\r\\nINCR n\\r\\nSAVE\\r\\nQUIT\\r\\n'); print(s.makefile().read())"
    )
    return ask(launch, f'run/python -c "{script}"').split()[1]


@pytest.mark.parametrize("mode", ["container", "dev"])
def test_each_launch_has_a_fresh_service_at_the_promised_address(study, mode):
    need_image("redis:7")
    address = "redis://:word@localhost:6400"
    actions.set_services(study.tasks.get(), [{"address": address, "variable": "REDIS_URL"}])
    # It needs the service in its very first moment, and tries only once.
    first = (
        "import socket; s = socket.create_connection(('localhost', 6400)); s.send(b'PING\\r\\n')"
    )
    files = probe_app()
    files["server.py"] = f"{first}; assert s.recv(99)\n{files['server.py']}"
    revision = revision_of(study, files)
    launch, other = launched(revision, mode), launched(revision, mode, owner="other")

    assert ask(launch, "variable/REDIS_URL") == address
    assert set(launch.addresses) == {"8000"}
    assert launch.environment["services"] == ["redis (redis:7)"]
    assert launch.environment["base_images"]["redis:7"].startswith("sha256:")
    found = [count(launch), count(launch, "redis", 6379), count(launch, "host.docker.internal")]
    assert (found, count(other)) == ([":1", ":2", ":3"], ":1")
    for action, expected in ((actions.restart, ":4"), (actions.reset, ":1")):
        action(launch)
        assert count(settled(launch)) == expected


def test_any_image_can_serve_under_a_name_and_show_a_page(study):
    command = "sh -c 'python -m http.server 8025 & python -m http.server 1025'"
    service = {"address": "tcp://mailer:25", "port": 1025, "image": BASE_IMAGE, "command": command}
    actions.set_services(study.tasks.get(), [service | {"page_port": 8025}])
    launch = launched(revision_of(study, probe_app()))
    assert (ask(launch, "reach/mailer:25"), ask(launch, "reach/localhost:25")) == (
        "reached",
        "refused",
    )
    assert (launch.port, launch.environment["pages"]) == (8000, {"mailer": 8025})
    assert "Directory listing" in get(launch.addresses["8025"])
    assert "Directory listing" in ask(launch, "get/mailer:25")


def test_a_service_that_fails_is_never_the_apps_failure(study):
    service = {"address": "tcp://localhost:9", "image": BASE_IMAGE, "command": "python -c 1/0"}
    actions.set_services(study.tasks.get(), [service])
    result = smoked(revision_of(study, probe_app()))
    assert result.status == "environment-fault"
    assert "The task gives this service" in result.diagnosis
    assert "ZeroDivisionError" in result.telling_lines


def test_an_image_that_cannot_be_had_is_an_environment_fault(study, free_address):
    image = f"{free_address}/absent:1"
    actions.set_services(study.tasks.get(), [{"address": "tcp://db:1", "image": image}])
    result = smoked(revision_of(study, probe_app()))
    assert (result.status, image in result.diagnosis) == ("environment-fault", True)


def test_an_artifact_that_brings_its_own_is_judged_with_that(study):
    need_image("redis:7")
    actions.set_services(study.tasks.get(), [{"address": "redis://localhost", "variable": "URL"}])
    text = "services: {web: {build: ., ports: [8000]}, cache: {image: 'redis:7'}}"
    launch = launched(revision_of(study, probe_app() | {"compose.yaml": text}))
    assert (ask(launch, "reach/localhost:6379"), ask(launch, "variable/URL")) == (
        "refused",
        "unset",
    )
    assert len(engine_client().containers.list(filters=engine.ours(launch.key))) == 4


def test_a_compose_file_can_read_the_promised_address(study):
    need_image("redis:7")
    actions.set_services(study.tasks.get(), [{"address": "redis://localhost", "variable": "URL"}])
    text = "services: {web: {build: ., ports: [8000], environment: {CACHE: '${URL:?}'}}}"
    launch = launched(revision_of(study, probe_app() | {"compose.yaml": text}))
    assert ask(launch, "variable/CACHE") == "redis://localhost"


def test_a_database_beside_the_app_at_another_address_does_not_displace_the_promised_one(study):
    need_image("redis:7")
    actions.set_services(study.tasks.get(), [{"address": "redis://localhost"}])
    text = """
    services:
      redis: {image: 'redis:7', ports: ['6380:6379']}
      tool: {image: adminer, ports: ['8000:8080']}
    """
    launch = launched(revision_of(study, probe_app() | {"compose.yaml": text}), "dev")
    assert ask(launch, "reach/localhost:6379") == ask(launch, "reach/localhost:6380") == "reached"
