"""A plan in a team, where only the workers have an engine and keys."""

import pytest
import tomli_w

from benchmark.jobs.models import Worker
from grading.plans import actions
from tests.agents.support import CALL
from tests.support.factories import make_study
from tests.support.model_api import need_agent
from tests.support.servers import wait_for

pytestmark = [pytest.mark.team, pytest.mark.engine]


def test_the_workers_check_and_run_a_plan_that_a_command_starts(team, model_api, tmp_path):
    need_agent("command")
    study = make_study()
    plan = {"name": "pilot", "agent": "command", "replicates": 1}
    plan["settings"] = {"command": CALL, "provider": "anthropic", "model": "a-model"}
    plan["factors"] = {"effort": {"low": {"effort": "low"}, "high": {"effort": "high"}}}
    team.worker("one", **model_api.variables)
    wait_for(Worker.objects.exists, 60)
    without = dict.fromkeys(model_api.variables, "") | {"DOCKER_HOST": f"unix://{tmp_path}/none"}

    def run(**more):
        actions.create_plan(study, tomli_w.dumps(plan | more).encode(), "p.toml", actor=None)
        return team.run("run", study.slug, **without)

    refused = run(prompt="Build it.")
    assert (refused.returncode, model_api.calls) == (1, [])
    assert "would send the same" in refused.stderr
    assert "2 of 2 runs delivered" in run(prompt="Build it.", may_be_alike=["effort"]).stdout
