"""The real Docker engine, for tests marked `engine`."""

from contextlib import suppress
from functools import cache

import docker
import pytest
from docker.errors import DockerException, NotFound

BASE_IMAGE = "python:3.12-slim"
LABEL = "firsttry.installation"


@cache
def engine_client():
    return docker.from_env(timeout=60)


@cache
def why_no_engine():
    try:
        client = engine_client()
        client.ping()
    except (DockerException, OSError) as error:
        return f"No Docker engine answers: {error}"
    try:
        client.images.list(BASE_IMAGE) or client.images.pull(BASE_IMAGE)
    except (DockerException, OSError) as error:
        return f"The image {BASE_IMAGE} cannot be had: {error}"
    return None


def need_image(name):
    if not engine_client().images.list(name):
        pytest.skip(f"The image {name} is not here. Pull it to run this test.")


def pytest_runtest_setup(item):
    if item.get_closest_marker("engine") and (reason := why_no_engine()):
        pytest.skip(reason)


def leftovers(installation_id):
    """The installation's containers, networks and volumes."""
    client, ours = engine_client(), {"label": f"{LABEL}={installation_id}"}
    return [
        *client.containers.list(all=True, filters=ours, ignore_removed=True),
        *client.networks.list(filters=ours),
        *client.volumes.list(filters=ours),
    ]


def remove_everything_of(installation_id):
    client = engine_client()
    for thing in leftovers(installation_id):
        with suppress(NotFound):
            is_container = isinstance(thing, docker.models.containers.Container)
            thing.remove(**({"force": True, "v": True} if is_container else {}))
    for image in client.api.images(filters={"label": f"{LABEL}={installation_id}"}, quiet=True):
        with suppress(DockerException):
            client.images.remove(image, force=True)


@pytest.fixture(autouse=True)
def _tidy_engine(request):
    from django.conf import settings

    yield
    if request.node.get_closest_marker("engine"):
        remove_everything_of(settings.INSTALLATION_ID)


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    """Points Docker clients at a socket that does not exist."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")


@pytest.fixture
def browser_image(settings):
    """Turns pictures on, for this process. `bash .ci/browser-image` makes the image."""
    settings.BROWSER_IMAGE = "firsttry-browser"
    if not engine_client().images.list(settings.BROWSER_IMAGE):
        pytest.skip("There is no browser image. deploy/browser.Dockerfile says how to build it.")
    return settings.BROWSER_IMAGE
