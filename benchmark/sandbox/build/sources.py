"""Laying out an artifact for a build: its files, prepared if need be, and what to build of them."""

import re
import shlex
import shutil
import tarfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.conf import settings
from django.utils.module_loading import import_string

from benchmark.artifacts import store, trees
from benchmark.artifacts.models import Artifact
from benchmark.inputs import decode
from benchmark.sandbox import folders
from benchmark.sandbox.build import checks, compose, dockerfiles
from benchmark.sandbox.build.compose_services import Project, project_of
from benchmark.sandbox.build.offers import offer_of
from benchmark.sandbox.build.proposals import proposal_for, propose
from benchmark.sandbox.build.proposals.files import Files
from benchmark.sandbox.build.recipes import shell
from benchmark.sandbox.build.specs import BuildSpec
from benchmark.sandbox.diagnose.failures import BuildFailed, OurLimit
from benchmark.sandbox.runtimes.base import BuildWork, Source
from benchmark.sandbox.runtimes.volumes import BINDS
from benchmark.sandbox.services import APP, Service
from benchmark.studies.models import Mode

MOST_SET_UP_COMMANDS = 6

_IN_A_SERVICE = re.compile(
    r"docker[ -]compose(?: -f \S+)* (?:exec|run)(?: (?:-T|-it|--rm))* (\w[\w.-]*) (.+)"
)
_SETS_UP = re.compile(
    r"migrat|seed|loaddata|populate|upgrade head|db[ :](push|upgrade|setup|init)"
    r"|(init|setup|create)[_:-]?(db|database|tables)"
)
# What a README lists beside them for later work, and what stands for a value of the reader's.
_IS_FOR_LATER = re.compile(
    r"(?<![a-z])(revision|down(grade)?|rollback|revert|undo|reset|drop|fresh|refresh|clear|flush"
    r"|zero|status|show\w*|history|generate|new|tests?|pytest|sqlmigrate|squash\w*|unseed|redo)(?![a-z])"
    r"|:(create|make)|make:|[<>\[\]]| -m ['\"]"
)


class NoRecipe(OurLimit):
    """Ours and not the app's, though trying again will not help."""


@dataclass
class Layout:
    services: list[tuple[Service, Source]] = field(default_factory=list)
    files: Source | None = None  # Of the image that holds what the Compose file binds.


def check_out(artifact: Artifact, spec: BuildSpec, scratch: Path) -> None:
    """Says at once if there is nothing to build, which takes no engine to know."""
    if not artifact.file_count:
        raise BuildFailed("The artifact has no files.")
    offer = offer_of(artifact)
    if spec.mode == Mode.DEV and spec.recipe is None:
        raise NoRecipe(
            f"{proposal_for(artifact).lack} A lead can give the task a recipe, or this run one of "
            "its own, with a base image and a start command."
        )
    if spec.mode == Mode.CONTAINER and not offer.has_container:
        if offer.is_part:
            raise OurLimit(
                "The artifact has containers for parts of the app, and no Compose file that runs "
                "all the parts together. Use dev mode."
            )
        raise BuildFailed(
            "The artifact has no Dockerfile, and its Compose file does not run the app itself."
            if offer.compose_files
            else "The artifact has no Dockerfile."
        )
    # One level down, so that the artifact's .dockerignore has no say in builds of our own.
    store.check_out(artifact, _artifact_in(scratch))


def prepare(spec: BuildSpec, scratch: Path, work: BuildWork) -> None:
    """Runs each preparation step in a build of its own, and takes the files that it leaves."""
    for image, command in spec.preparations:
        steps = (
            f"FROM {image} AS preparation\nCOPY artifact /app\nWORKDIR /app\n"
            f"RUN {shell(command)}\nFROM scratch\nCOPY --from=preparation /app /\n"
        )
        source = _own_source(scratch, steps, "Preparation")
        work.log.mark("Preparation step")
        try:
            checks.checked_build(source, ["--output", "type=tar,dest=prepared.tar"], work)
            folders.delete(_artifact_in(scratch))
            with tarfile.open(scratch / "prepared.tar") as prepared:
                prepared.extractall(_artifact_in(scratch), filter=_with_its_mode)
        except BuildFailed as failure:
            words = f"The study's preparation step did not work on this app. {failure.diagnosis}"
            raise BuildFailed(words, failure.lines) from None
        except tarfile.FilterError:
            raise BuildFailed(
                "The preparation step left a link that leads out of the app."
            ) from None
        work.log.recent.clear()


def _with_its_mode(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    """The library's check drops the modes that let an app write to its own folders."""
    mode = (trees.folder_mode if member.isdir() else trees.file_mode)(member.mode)
    return tarfile.data_filter(member, folder).replace(mode=mode)


def lay_out(artifact: Artifact, spec: BuildSpec, scratch: Path, work: BuildWork) -> Layout:
    offer, root, layout = offer_of(artifact), _artifact_in(scratch), Layout()
    is_composed = spec.mode == Mode.CONTAINER and offer.compose_runs_app
    if spec.recipe:
        layout.services.append((Service(), _own_source(scratch, spec.recipe.dockerfile())))
    elif not is_composed:
        files = {entry.path: entry for entry in store.entries(artifact)}
        (dockerfile,) = offer.dockerfiles
        text = decode(store.read(files[dockerfile], 100_000))
        context = dockerfiles.context_of(dockerfile, text, files)
        layout.services.append((Service(), Source(scratch, root / context, root / dockerfile)))
    if is_composed or offer.has_support:
        try:
            config = compose.read(root, offer.compose_files, dict(spec.variables))
            project = project_of(root, config, only_support=not is_composed)
            _add(layout, project, scratch, told=Files(artifact).commands)
        except BuildFailed as failure:
            if is_composed:
                raise
            work.log.mark(f"Going on without the Compose file's services. {failure.diagnosis}")
    return layout


def with_scripts(command: Sequence[str], scratch: Path) -> str:
    """The command, and the text of any of the artifact's shell scripts that it names."""
    line = " ".join(command)
    names = set(re.findall(r"[\w.-]+\.sh\b", line))
    scripts = (p for p in _artifact_in(scratch).rglob("*.sh") if p.name in names) if names else ()
    small = (path for path in scripts if path.is_file() and path.stat().st_size < 100_000)
    return "\n".join([line, *(decode(path.read_bytes()) for path in small)])


def may_run_uncontained(artifact: Artifact, spec: BuildSpec, scratch: Path) -> bool:
    """Only the demo's own files, started by no command that someone typed."""
    if spec.preparations or not import_string(settings.IS_BUNDLED_APP)(_artifact_in(scratch)):
        return False
    if spec.recipe is None:
        return True
    proposal = propose(artifact)
    harmless = {"base_image": spec.recipe.base_image, "ports": spec.recipe.ports}
    return proposal is not None and spec.recipe == replace(proposal, **harmless)  # type: ignore[arg-type]


def _add(layout: Layout, project: Project, scratch: Path, *, told: list[str]) -> None:
    if layout.services and APP in project.origins:
        raise BuildFailed(f"Its database has the name {APP}.")
    for number, service in enumerate(project.services, 1):
        origin = project.origins[service.name]
        if isinstance(origin, str):
            # Built too, so that it is fetched and judged as a base image is.
            source = _own_source(scratch, f"FROM {origin}\n", f"Service-{number}")
        else:
            inline = origin.get("dockerfile_inline")
            dockerfile = inline and _own_source(scratch, inline, f"Service-{number}").dockerfile
            source = Source(
                scratch,
                origin["context"],
                dockerfile or origin["dockerfile"],
                arguments={k: v for k, v in origin.get("args", {}).items() if v is not None},
                target=origin.get("target", ""),
            )
        commands = set_up_commands(service.name, told) if service.role == "app" else []
        layout.services.append((replace(service, set_up=commands), replace(source, number=number)))
    if project.binds:
        binds = scratch / "files" / "binds"
        binds.mkdir(parents=True)
        for number, bound in enumerate(project.binds):
            _copy_bound(bound, binds / str(number))
        for service in project.services:
            for mount in service.mounts if service.role == "app" else ():
                if mount.kind != "volume" and not mount.read_only:
                    _open_to_all(binds / mount.source)
        # To the first user of most images, as a developer's own files would belong.
        source = _own_source(
            scratch, f"FROM scratch\nCOPY --chown=1000:1000 binds {BINDS}\n", "Files"
        )
        layout.files = replace(source, context=binds.parent, number=len(project.services) + 1)


def _copy_bound(bound: Path | str, copy: Path) -> None:
    if isinstance(bound, str):
        copy.write_text(bound, encoding="utf-8", newline="")
    elif bound.is_dir():
        shutil.copytree(bound, copy, symlinks=True)
    elif bound.is_file():
        shutil.copy(bound, copy)
    else:
        copy.mkdir()
        _open_to_all(copy)


def _open_to_all(copy: Path) -> None:
    """As with Docker Desktop, where any of a container's users may write to what is bound."""
    for path in (copy, *copy.rglob("*")):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | (0o777 if path.is_dir() else 0o666))


def _artifact_in(scratch: Path) -> Path:
    return scratch / "context" / "artifact"


def _own_source(scratch: Path, steps: str, name: str = "Dockerfile") -> Source:
    dockerfile = scratch / "steps" / name
    dockerfile.parent.mkdir(exist_ok=True)
    dockerfile.write_text(steps, encoding="utf-8", newline="\n")
    return Source(scratch, scratch / "context", dockerfile)


def set_up_commands(service: str, told: Iterable[str]) -> list[list[str]]:
    """Of the README's commands, the migrations and seeds for this service, in their order."""
    commands = []
    for found in filter(None, map(_IN_A_SERVICE.fullmatch, told)):
        if found[1] == service and _SETS_UP.search(found[2]) and not _IS_FOR_LATER.search(found[2]):
            with suppress(ValueError):  # Half of a quoted command.
                commands.append(tuple(shlex.split(found[2])))
    return [list(each) for each in dict.fromkeys(commands)][:MOST_SET_UP_COMMANDS]
