"""The browser's image: finding it, and building it when it is first needed."""

import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from benchmark.sandbox import folders
from benchmark.sandbox.build import buildkit
from benchmark.sandbox.diagnose.doctor import Check
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.base import BuildWork, Checkpoint, Source

BUILD_SECONDS = 20 * 60
REST_SECONDS = 3600  # After a failed build, before the next is tried.
_KEY = "browser-image"


def is_wanted() -> bool:
    return bool(settings.BROWSER_IMAGE != "none")


def dockerfile() -> Path:
    here = Path(__file__).resolve().parent
    packaged = here / "browser.Dockerfile"
    return packaged if packaged.exists() else here.parents[1] / "deploy" / packaged.name


def find() -> str | None:
    """Its id."""
    found = engine.find_image(settings.BROWSER_IMAGE)
    return str(found["Id"]) if found else None


def find_or_build(checkpoint: Checkpoint) -> str | None:
    """None if it cannot be built, or could not be a short while ago."""
    if (found := find()) or _is_resting():
        return found
    with folders.scratch(_KEY) as scratch:  # A second process waits here for the first.
        if not (find() or _is_resting()):
            _build(scratch, checkpoint)
    return find()


def _build(scratch: Path, checkpoint: Checkpoint) -> None:
    context, log = scratch / "empty", LogFile(_KEY)
    context.mkdir()
    options = ["--load", "--tag", settings.BROWSER_IMAGE]
    work = BuildWork(log, checkpoint, BUILD_SECONDS)
    try:
        report = buildkit.run(Source(scratch, context, dockerfile()), options, work)
        said = "It ran out of time." if report.timed_out else " ".join(report.said())
    except EnvironmentFault as fault:
        said = fault.diagnosis
    finally:
        log.delete()
    if find():
        _last_failure().unlink(missing_ok=True)
    else:
        _last_failure().write_text(said, encoding="utf-8")


def _last_failure() -> Path:
    return folders.shelf("work").with_name("browser-image-failed")


def _is_resting() -> bool:
    with suppress(FileNotFoundError):
        return time.time() - _last_failure().stat().st_mtime < REST_SECONDS
    return False


def check() -> Check:
    """For `doctor`. All else works without the image, so it is never a problem."""
    name, tag = "Browser image", settings.BROWSER_IMAGE
    if not is_wanted():
        return Check(name, "ok", "FIRSTTRY_BROWSER_IMAGE is none: no pictures, and no probes.")
    try:
        if find():
            return Check(name, "ok", f"{tag} takes pictures of the apps and runs probes.")
    except EnvironmentFault:
        return Check(name, "warning", f"With no engine, {tag} cannot be looked for.")
    found = f"There is no image {tag}. The first smoke test will build it."
    with suppress(FileNotFoundError):
        said = _last_failure().read_text(encoding="utf-8")
        found = f"There is no image {tag}, and its build failed: {said}"
    cure = (
        f"Only pictures and probes need it. Build it with `docker build -t {tag} - < "
        f"{dockerfile()}`. With no image registry in reach, run `bash .ci/browser-image` in a "
        "clone of First Try."
    )
    return Check(name, "warning", found, cure)
