"""Reaching the Docker engine, and what can be known about it."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import Any

import docker
import psutil
from django.conf import settings
from docker.errors import APIError, DockerException, NotFound

from benchmark.jobs import workers
from benchmark.sandbox.diagnose.failures import (
    FULL_DISK,
    NO_ENGINE,
    EnvironmentFault,
    NoContainers,
    not_fetched,
)
from benchmark.sandbox.limits import FULL_DISK_BYTES, OVERLOAD

INSTALLATION_LABEL = "firsttry.installation"
OWNER_LABEL = "firsttry.owner"
KEY_LABEL = "firsttry.key"


def client() -> docker.DockerClient:
    with faults():
        return _connect(os.environ.get("DOCKER_HOST"), os.environ.get("DOCKER_CONTEXT"))


@lru_cache(maxsize=1)
def _connect(*_settings: str | None) -> docker.DockerClient:
    # A short wait at first, so that an engine that hangs does not hold up the demo.
    connected = docker.from_env(timeout=5, max_pool_size=32)
    connected.api.timeout = 60
    return connected


@contextmanager
def faults() -> Iterator[None]:
    """Turns the engine's errors into environment faults."""
    try:
        yield
    except APIError as error:
        said = without_host_paths(str(error.explanation))
        raise EnvironmentFault("The Docker engine refused a request.", [said]) from error
    except (DockerException, OSError) as error:
        raise NoContainers(NO_ENGINE) from error


def info() -> dict[str, Any]:
    with faults():
        return dict(client().info())


def since() -> list[str]:
    """Changes when the engine restarts, as it then makes its default network anew."""
    version = client().api.api_version
    # A new connection, since an engine that is shutting down still answers on an old one.
    with faults(), closing(docker.from_env(version=version, timeout=60)) as fresh:
        return sorted(each["Id"] for each in fresh.api.networks(filters={"type": "builtin"}))


def own_name() -> str:
    """Begins the names of what this process makes. Workers that share an engine stay apart."""
    return "-".join(filter(None, ["firsttry", settings.INSTALLATION_ID, workers.own_name()]))


def own_labels() -> dict[str, str]:
    return {INSTALLATION_LABEL: settings.INSTALLATION_ID, OWNER_LABEL: own_name()}


def labels(key: str) -> dict[str, str]:
    return own_labels() | {KEY_LABEL: key}


def ours(key: str | None = None) -> dict[str, Any]:
    """A filter for what this installation's worker made. Nothing is removed but through it."""
    wanted = labels(key) if key else own_labels()
    return {"label": [f"{name}={value}" for name, value in wanted.items()]}


def name_for(key: str, *words: str) -> str:
    """For one of a launch's things. The words are hashed, since the artifact may choose them."""
    return f"{own_name()}-{key}-{hashlib.sha256(' '.join(words).encode()).hexdigest()[:8]}"


def containers_of(key: str) -> list[dict[str, Any]]:
    return list(client().api.containers(all=True, filters=ours(key)))


def remove_container(name: str) -> None:
    """Also one that is removing itself. What an absent engine keeps, upkeep gets."""
    with suppress(DockerException, OSError, EnvironmentFault):
        api = client().api
        try:
            api.remove_container(name, force=True, v=True)
        except APIError:  # It is removing itself, or has.
            api.wait(name, timeout=30, condition="removed")


def find_image(name: str) -> dict[str, Any] | None:
    with faults():
        try:
            return dict(client().images.get(name).attrs)
        except NotFound:
            return None


def fetch_image(name: str, checkpoint: Callable[[], None]) -> dict[str, Any]:
    """Pulls the image, unless the engine has it."""
    said = []
    if find_image(name) is None:
        with faults():
            try:
                for progress in client().api.pull(name, stream=True, decode=True):
                    checkpoint()
                    said += [progress["error"]] if "error" in progress else []
            except APIError as error:
                said.append(str(error.explanation))
    if image := find_image(name):
        return image
    raise NoContainers(not_fetched(name), map(without_host_paths, said))


def free_disk(engine: dict[str, Any]) -> int:
    """Bytes free for the data folder or, where we can see its disk, the engine if it has less."""
    free = [shutil.disk_usage(settings.HOME).free]
    with suppress(OSError, KeyError):
        free.append(shutil.disk_usage(engine["DockerRootDir"]).free)
    return min(free)


def check_disk() -> None:
    """Called before a failure is put down to an app, since a full disk breaks any."""
    free = shutil.disk_usage(settings.HOME).free
    with suppress(NoContainers):
        free = free_disk(info())
    if free < FULL_DISK_BYTES:
        raise EnvironmentFault(FULL_DISK)


def is_overloaded() -> bool:
    return psutil.getloadavg()[1] > OVERLOAD * (os.cpu_count() or 1)


def check_load() -> None:
    """Called before an app is blamed for being too slow."""
    if is_overloaded():
        raise EnvironmentFault(
            "The app ran out of time while the machine had far more work than processors. "
            "Try again when it is less busy."
        )


def without_host_paths(text: str) -> str:
    """For the engine's own messages, which graders may read."""
    text = re.sub(
        re.escape(str(settings.HOME)) + r"(.sandbox(.workers.[\w.-]+)?.work.\w+)?", "", text
    )
    host_path = r"(?:unix|npipe)://\S+|(?<![\w.:/])/[^\s\"']*(?:/\.?docker|/containerd|\.sock)\S*"
    return re.sub(host_path, "[engine]", text)
