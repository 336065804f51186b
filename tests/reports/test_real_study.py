"""The published study's figures, from its own score sheets."""

import io
import re

import pytest
from django.core.management import call_command

from tests.support.factories import make_person

OPUS = ["--where", "model=Opus 4.7"]


@pytest.fixture
def real_study(db, real_study_folder):
    options = ["--study", "retro", "--rubric", "retro-board"]
    options += ["--factors", real_study_folder / "factors.csv"]
    call_command("import", real_study_folder, *options, stdout=io.StringIO(), stderr=io.StringIO())


def test_the_command_and_the_page_state_the_main_figures(real_study, report, client_of):
    [group] = report()["groups"]
    assert (group["runs"], group["first_try_failures"], group["runs_with_cost"]) == (90, 100, 85)
    assert group["layers"]["environment"]["first_try_failures"] == 55
    assert group["criteria"]["2"]["first_try"] == 90 - 40

    page = client_of(make_person("owner", is_owner=True)).get("/studies/retro/report/").text
    for output in (page, report(format="text"), report(format="markdown")):
        assert re.search(r"\d+ of 90 runs were first-try perfect", output)
        assert "The environment layer has 55 of 100 first-try failures" in output
        assert "criterion 2 (Container builds and runs) fails in 40 runs" in output


def test_the_figures_per_configuration_come_out(real_study, report):
    def groups(by, *options):
        found = report("--by", by, *options)["groups"]
        return {" ".join(map(str, group["levels"].values())): group for group in found}

    def figures(group, *names):
        return pytest.approx([group[name] for name in names], abs=0.005)

    names = ["first_try_perfect", "runs", "mean_score", "corrections"]
    effort = groups("effort", *OPUS, "--where", "prompt=None,Full")
    assert figures(effort["High"], *names) == [5, 18, 41.0, 16]
    assert figures(effort["xHigh"], *names) == [16, 18, 41.83, 3]

    effort = groups("effort", *OPUS, "--where", "prompt=None,Full", "--without", "1")
    assert [effort[level]["first_try_perfect"] for level in ("High", "xHigh")] == [10, 16]

    cells = groups("effort,tool,prompt", *OPUS)
    cost = {cell: group["median_cost"] for cell, group in cells.items()}
    plain = ["High None None", "High Playwright None", "xHigh None None", "xHigh Playwright None"]
    assert [cost[cell] for cell in plain] == pytest.approx([3.06, 4.345, 3.335, 5.59])
    assert [round(cells[cell]["median_output_tokens"]) for cell in plain[:2]] == [45_965, 41_908]
    reads = [cells[cell]["median_cache_read_tokens"] / 1e6 for cell in plain[:2]]
    assert reads == pytest.approx([2.30, 5.35], abs=0.005)
    rest = ["None None", "Playwright None", "None Full"]
    assert [round(cost[f"xHigh {x}"] / cost[f"High {x}"], 2) for x in rest] == [1.09, 1.29, 1.21]
    prompts = [cells[f"xHigh None {prompt}"] for prompt in ("None", "Abridged", "Full")]
    assert [(each["first_try_perfect"], each["runs"]) for each in prompts] == [
        (6, 6),
        (1, 6),
        (4, 6),
    ]

    older = ["model=Opus 4.6", "agent=Claude Code", "prompt=None"]
    tool = groups("tool", *(f"--where={each}" for each in older))
    assert [
        (tool[level]["layers"]["interface"]["runs_affected"], tool[level]["runs"])
        for level in ("None", "Playwright")
    ] == [(1, 7), (3, 7)]
