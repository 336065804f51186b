"""Apps in containers, each launch on a network of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from django.conf import settings
from docker.errors import APIError, NotFound

from benchmark.sandbox.build import buildkit, checks
from benchmark.sandbox.build.specs import Terms
from benchmark.sandbox.limits import limits_with
from benchmark.sandbox.runtimes import engine, volumes
from benchmark.sandbox.runtimes.base import App, BuildWork, Checkpoint, Image, Source
from benchmark.sandbox.runtimes.container_app import ContainerApp, cpus, service_name
from benchmark.sandbox.services import Service

STOP_SECONDS = 3


class Containers:
    contained = True

    def describe(self, terms: Terms) -> dict[str, Any]:
        info, limits = engine.info(), limits_with(terms.limits)
        return {
            "engine": f"Docker {info['ServerVersion']}",
            "platform": f"{info['OSType']}/{info['Architecture']}",
            "outbound_network": "allowed" if terms.outbound else "blocked",
            "limits": {
                "memory_mib": limits.memory_mib if info["MemoryLimit"] else None,
                "disk_mib": limits.disk_mib,
                "cpus": cpus(info, limits),
                "processes": limits.processes if info["PidsLimit"] else None,
                "log_bytes": limits.log_bytes,
                "build_seconds": limits.build_seconds,
                "start_seconds": limits.start_seconds,
            },
        }

    def build(self, key: str, source: Source, work: BuildWork) -> Image:
        engine.fetch_image(settings.FORWARDER_IMAGE, work.checkpoint)
        tag = _tag(key) + (f"-{source.number}" if source.number else "")
        options = ["--load", "--tag", tag]
        for name, value in engine.labels(key).items():
            options += ["--label", f"{name}={value}"]
        progress = checks.checked_build(source, options, work)
        with engine.faults():
            image = engine.client().images.get(tag).attrs
            bases = dict(_with_digest(name) for name in progress.base_images())
        config = image["Config"]
        exposed = (port.partition("/") for port in config.get("ExposedPorts") or {})
        ports = sorted(int(n) for n, _, kind in exposed if kind == "tcp" and n.isdigit() and int(n))
        command = [*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ())]
        return Image(image["Id"], ports[:20], bases, command)

    def has_image(self, image: str) -> bool:
        return engine.find_image(image) is not None

    def fetch_image(self, name: str, checkpoint: Checkpoint) -> str:
        image = engine.fetch_image(name, checkpoint)
        return str(next(iter(image["RepoDigests"] or ()), image["Id"])).rpartition("@")[2]

    def open(
        self, key: str, services: Sequence[Service], terms: Terms, checkpoint: Checkpoint
    ) -> App:
        engine.fetch_image(settings.FORWARDER_IMAGE, checkpoint)
        return ContainerApp(key, services, terms)

    def stop(self, key: str) -> None:
        # The forwarders go last, so that services can still reach each other as they end.
        _stop(key, lambda container: not _holds_network(container))
        _stop(key, _holds_network)

    def remove(self, key: str, *, keep_volumes: bool = False) -> None:
        with engine.faults():
            api, filters = engine.client().api, engine.ours(key)
            for container in sorted(engine.containers_of(key), key=_holds_network):
                if keep_volumes and container["Names"] == [f"/{volumes.keeper_of(key)}"]:
                    continue
                with suppress(NotFound):
                    if keep_volumes:
                        volumes.keep_files(key, container)
                    api.remove_container(container["Id"], force=True, v=True)
            for network in api.networks(filters=filters):
                with suppress(NotFound):
                    api.remove_network(network["Id"])
            for volume in [] if keep_volumes else api.volumes(filters)["Volumes"] or []:
                with suppress(NotFound):
                    api.remove_volume(volume["Name"])

    def app_keys(self) -> set[str]:
        with engine.faults():
            api, filters = engine.client().api, engine.ours()
            things = [
                *api.containers(all=True, filters=filters),
                *api.networks(filters=filters),
                *(api.volumes(filters)["Volumes"] or []),
            ]
        return {key for thing in things if (key := thing["Labels"].get(engine.KEY_LABEL))}

    def image_keys(self) -> set[str]:
        return set(_tags().values())

    def remove_image(self, key: str) -> bool:
        for tag in _tags(key):
            with engine.faults():
                try:
                    engine.client().api.remove_image(tag)
                except NotFound:
                    pass
                except APIError:
                    return False
        return True


def stop_services(key: str, services: Sequence[Service]) -> None:
    """Their forwarders run on, and so do their network and any browser on it."""
    names = [[f"/{service_name(key, each)}"] for each in services]
    _stop(key, lambda container: container["Names"] in names)


def _stop(key: str, is_wanted: Callable[[dict[str, Any]], bool]) -> None:
    def stop_one(container: dict[str, Any]) -> None:
        with suppress(NotFound):
            api.stop(container["Id"], timeout=STOP_SECONDS)

    with engine.faults(), ThreadPoolExecutor(16) as pool:
        api = engine.client().api
        running = api.containers(filters=engine.ours(key))
        list(pool.map(stop_one, filter(is_wanted, running)))


def _holds_network(container: dict[str, Any]) -> bool:
    return not container["HostConfig"]["NetworkMode"].startswith("container:")


def _tag(key: str) -> str:
    return f"{engine.own_name()}:{key}"


def _tags(key: str | None = None) -> dict[str, str]:
    """Our images' tags, each to its build's key."""
    # By tag as well as label, since anyone's image that is built on ours inherits the label.
    with engine.faults():
        images = engine.client().api.images(filters=engine.ours(key))
    tags = (tag for image in images for tag in image["RepoTags"] or [] if tag.startswith(_tag("")))
    return {tag: tag.removeprefix(_tag("")).partition("-")[0] for tag in tags}


def _with_digest(reference: str) -> tuple[str, str]:
    """BuildKit names the digest of what it pulls. An image that was here already has its id."""
    name, _, digest = reference.partition("@")
    if not digest and (image := engine.find_image(name)):
        digest = image["Id"]
    return buildkit.short_name(name), digest
