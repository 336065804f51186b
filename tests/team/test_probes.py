import json

import pytest

from benchmark.sandbox.models import Build
from tests.probes.support import NOTES
from tests.sandbox.support import revision_of
from tests.support.factories import make_study
from tests.support.probes import make_probe
from tests.support.servers import wait_for

pytestmark = [pytest.mark.team, pytest.mark.engine]


def test_a_probe_follows_its_build_and_has_it_made_again_when_that_worker_is_lost(
    team, browser_image
):
    team.env["FIRSTTRY_BROWSER_IMAGE"] = browser_image
    study = make_study(scale="first-try")
    make_probe(study.tasks.get())
    revision = revision_of(study, NOTES)
    workers = {name: team.worker(name) for name in ("one", "two")}
    team.wait_until_up()

    def probed_by(*flags):
        done = team.run("probe", study.slug, "--format", "json", *flags)
        [run] = json.loads(done.stdout)["runs"]
        assert (done.returncode, run["status"], run["fault"]) == (0, "done", None)
        assert run["criteria"]["3"]["finding"] == "works"
        return Build.objects.get().worker

    first = probed_by()
    tested_at = revision.smoke_tests.get().finished_at
    wait_for(revision.pictures.exists)
    workers.pop(first).kill()

    assert [probed_by("--again")] == list(workers)
    assert revision.smoke_tests.get().finished_at == tested_at
