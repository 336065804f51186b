"""A launch's containers, from their making until they are stopped."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings
from docker.errors import APIError, NotFound
from docker.types import LogConfig

from benchmark.sandbox.build.specs import Terms
from benchmark.sandbox.diagnose.failures import (
    FULL_DISK,
    LONGER_LIMITS,
    EnvironmentFault,
    OurLimit,
    StartFailed,
)
from benchmark.sandbox.limits import FULL_DISK_BYTES, Limits, limits_with
from benchmark.sandbox.runtimes import engine, forwarder, networks, streams, volumes
from benchmark.sandbox.runtimes.base import Ending, Health
from benchmark.sandbox.runtimes.forwarder import Forwarder
from benchmark.sandbox.services import APP, Service

BYTES_PER_SECOND = 2 << 20
# The engine's refusals that the image, or its Compose file, has brought on itself.
_BAD_IMAGE = re.compile(
    r"no command specified|unable to find (user|group)|no matching entries in|chdir to cwd"
    r"|invalid mount config|invalid volume specification|cannot mount volume over existing file"
    r"|duplicate mount point|cannot overwrite directory|not a directory"
    r"|working directory .* invalid",
    re.I,
)


def cpus(info: dict[str, Any], limits: Limits) -> int | None:
    return min(limits.cpus, int(info["NCPU"])) if info["CpuCfsQuota"] else None


def forwarder_name(key: str, service: Service) -> str:
    return engine.name_for(key, "forwarder", service.name)


def service_name(key: str, service: Service) -> str:
    return engine.name_for(key, "service", service.name)


class ContainerApp:
    """Finds the key's stopped containers, or makes them, and starts their forwarders."""

    def __init__(self, key: str, services: Sequence[Service], terms: Terms) -> None:
        self._key, self._terms, self._api = key, terms, engine.client().api
        self._forwarders: dict[str, Forwarder] = {}
        self._look_at_disk, self._free, self._lost = 0.0, 0, 0
        try:
            with engine.faults():
                self._existing = self._tidied(services)
                if volumes.keeper_of(key) not in self._existing:
                    volumes.fill(key, services)
                for service in services:
                    self._forwarders[service.name] = self._forwarder_for(service)
        except BaseException:
            self.close()
            raise
        self._most = limits_with(terms.limits).disk_mib << 20
        # What it has written is not known, so a small loss of room will have it measured.
        self._written = self._most * 9 // 10 if self._existing else 0

    def start(self, service: Service) -> "Container":
        self.listeners(service)  # Its answer shows that the task's services are on localhost.
        name = self._name(service)
        with engine.faults():
            try:
                if name not in self._existing:
                    self._create(service)
                return Container(name, tty=service.options.get("tty", False))
            except APIError as error:
                said = engine.without_host_paths(str(error.explanation))
                if _BAD_IMAGE.search(said):
                    whose = "The image" if service.published is None else service.subject
                    raise StartFailed(f"{whose} cannot be run as it is.", [said]) from error
                raise

    def run_in(self, service: Service, command: list[str]) -> Iterator[bytes]:
        try:
            stream = streams.execute(self._name(service), command)
        except APIError:  # It has ended, which its own log explains.
            return
        yield from _paced(stream)

    def has_run(self, service: Service) -> bool:
        return self._name(service) in self._existing

    def health(self, service: Service) -> Health | None:
        with engine.faults():
            state = self._api.inspect_container(self._name(service))["State"]
        if not (found := state.get("Health")):
            return None
        output = found["Log"][-1]["Output"] if found["Log"] else ""
        return Health(found["Status"], output, state["Running"])

    def listeners(self, service: Service) -> dict[int, bool]:
        return self._forwarders[service.name].listeners()

    def address(self, service: Service, port: int) -> str:
        return self._forwarders[service.name].address(port)

    def check(self, *, disk: bool = False) -> None:
        if any(each.is_lost for each in self._forwarders.values()):
            raise EnvironmentFault(forwarder.LOST)
        if disk or time.monotonic() > self._look_at_disk:
            free = next(iter(self._forwarders.values())).free_disk()
            self._look_at_disk = time.monotonic() + 1
            self._check_writing(free)
            if disk and free < FULL_DISK_BYTES:
                raise EnvironmentFault(FULL_DISK)

    def _check_writing(self, free: int) -> None:
        """Measuring walks all its files, so that waits until the disk has lost enough room."""
        most = self._most
        self._lost += max((self._free or free) - free, 0)
        self._free = free
        if self._written + self._lost > most:
            try:
                self._written, self._lost = volumes.bytes_written(self._key), 0
            except OSError:  # The engine is slow, or is measuring for another.
                self._look_at_disk += 5
        if self._written > most:
            raise OurLimit(
                f"First Try stopped the app at its limit of {most >> 20:,} MiB of disk. "
                f"{LONGER_LIMITS}"
            )

    def close(self) -> None:
        for each in self._forwarders.values():
            each.close()

    def _name(self, service: Service) -> str:
        return service_name(self._key, service)

    def _tidied(self, services: Sequence[Service]) -> set[str]:
        """The names of the containers that can be used again. The others are removed."""
        found = {each["Names"][0][1:]: each for each in engine.containers_of(self._key)}
        usable = {volumes.keeper_of(self._key)}
        for service in services:
            pair = [forwarder_name(self._key, service), self._name(service)]
            # One that was never started may lack its files.
            if all(found.get(name, {}).get("State", "created") != "created" for name in pair):
                usable.update(pair)
        for name in found.keys() - usable:
            self._api.remove_container(name, force=True, v=True)
        return found.keys() & usable

    def _forwarder_for(self, service: Service) -> Forwarder:
        name = forwarder_name(self._key, service)
        wanted = networks.make(self._key, service, outbound=self._terms.outbound)
        if name not in self._existing:
            self._create_forwarder(name, service, *next(iter(wanted.items())))
        networks.join(name, wanted)
        return Forwarder(name, service, to_loopback=self._terms.dev and service.role == "app")

    def _create_forwarder(
        self, name: str, service: Service, network: str, aliases: list[str]
    ) -> None:
        host = self._api.create_host_config(
            network_mode=network,
            extra_hosts=service.hosts,
            dns_opt=["timeout:1", "attempts:2"],  # Else a closed network takes 10 s to say no.
            read_only=True,
            mem_limit=256 << 20,
            pids_limit=4096,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            log_config=LogConfig(type="none"),  # Its output is the app's traffic.
        )
        self._api.create_container(
            settings.FORWARDER_IMAGE,
            entrypoint=forwarder.command(service),
            command=[],
            name=name,
            user="65534",
            hostname=service.hostname or APP,
            stdin_open=True,  # And not detached: so its input ends when our connection does.
            stop_signal="SIGKILL",
            labels=engine.labels(self._key),
            host_config=host,
            networking_config=self._api.create_networking_config(
                {network: self._api.create_endpoint_config(aliases=aliases)}  # type: ignore[arg-type]
            ),
            use_config_proxy=False,
        )

    def _create(self, service: Service) -> None:
        limits, name = limits_with(self._terms.limits), self._name(service)
        mounts = volumes.mounts_for(self._key, service)
        host: dict[str, Any] = service.host_options | {
            "init": True,  # As process 1, Node.js would ignore the signal to stop.
            "mounts": mounts,
            "network_mode": f"container:{forwarder_name(self._key, service)}",
            "mem_limit": limits.memory_mib << 20,
            "memswap_limit": limits.memory_mib << 20,
            "nano_cpus": (cpus(engine.info(), limits) or 0) * 10**9,
            "pids_limit": limits.processes,
            "cap_drop": ["NET_RAW", "MKNOD", *service.host_options.get("cap_drop", ())],
            "security_opt": ["no-new-privileges"],
            "log_config": LogConfig(type="json-file", config={"max-size": str(limits.log_bytes)}),
        }
        # Some dev servers quit when their input ends.
        options = {"stdin_open": self._terms.dev and service.role == "app"} | service.options
        self._api.create_container(
            service.image,
            name=name,
            detach=True,
            environment=service.variables,
            labels=engine.labels(self._key) | volumes.labels_for(service),
            host_config=self._api.create_host_config(**host),
            use_config_proxy=False,  # A proxy's address may hold a password.
            **options,
        )
        volumes.put_files(self._key, name, service)
        self._existing.add(name)


class Container:
    """One start of a container."""

    def __init__(self, name: str, *, tty: bool) -> None:
        self._api, self._name, self._tty = engine.client().api, name, tty
        self._stream = streams.attach(name, "stdout", "stderr")
        try:
            self._api.start(name)
        except BaseException:
            streams.close(self._stream)
            raise

    def output(self) -> Iterator[bytes]:
        return _paced(self._stream, tty=self._tty)

    def ending(self) -> Ending:
        with engine.faults():
            try:
                self._api.wait(self._name, timeout=10)
                found = self._api.inspect_container(self._name)
            except NotFound:
                raise EnvironmentFault("The app's container was removed from outside.") from None
            # The engine's own record, since an app can end with any code that it likes.
            state, signals = found["State"], {"container": found["Id"], "event": "kill"}
            since, until = _stamp(state["StartedAt"]), _stamp(state["FinishedAt"], later=0.1)
            if list(self._api.events(since, until, signals)):
                raise EnvironmentFault("The app was stopped from outside, as when Docker restarts.")
        return Ending(state["ExitCode"], state["OOMKilled"])


def _paced(stream: Any, *, tty: bool = False) -> Iterator[bytes]:
    try:
        for text in streams.chunks(stream, tty=tty):
            yield text
            # An app that floods its log waits for us, as for a slow terminal.
            time.sleep(len(text) / BYTES_PER_SECOND + 0.01)
    finally:
        streams.close(stream)


def _stamp(engine_time: str, later: float = 0) -> Any:
    return f"{datetime.fromisoformat(engine_time).timestamp() + later:.6f}"
