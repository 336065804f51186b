import pytest

from benchmark.studies.models import Study, Usage
from tests.support.transcripts import (
    SAMPLES,
    SONNET_TURN,
    claude_session,
    claude_turn,
    codex_exec,
    lines,
    needs_samples,
)

RUN = {"runs/a/app.py": "", "runs/a/session.jsonl": claude_session(1, 2)}
IMPORT = "runs --rubric retro-board"


def delivery():
    return Usage.objects.get(scope="delivery").spend


def test_a_run_gets_its_first_delivery_from_its_transcripts_once(run_import, everything, exported):
    subagent = lines(*claude_turn(4, isSidechain=True))
    run_import(IMPORT, {**RUN, "runs/a/subagents/agent-1.jsonl": subagent})
    [row] = exported(Study.objects.get(), "runs")
    assert float(row["cost"]) == pytest.approx(7 * SONNET_TURN)
    assert (row["delivery_output_tokens"], row["cost_source"]) == ("700", "priced")
    assert "cost_source" not in exported(Study.objects.get(), "runs", blinded=True)[0]
    before = everything()
    run_import(IMPORT)
    assert everything() == before


@pytest.mark.parametrize("at_once", [True, False])
def test_a_sheets_figures_win_whenever_they_come(run_import, sheet, everything, at_once):
    if not at_once:
        run_import(IMPORT, RUN)
        assert delivery().cost_source == "priced"
    run_import(IMPORT, {**RUN, "runs/a/EVALUATION_RUBRIC.md": sheet(rest="Total cost: $3.15\n")})
    assert (delivery().cost, delivery().cost_source) == (3.15, "imported")
    before = everything()
    run_import(IMPORT)
    assert everything() == before


def test_a_tables_cost_is_the_total_and_its_model_prices_a_log_that_names_none(
    run_import, exported
):
    table = "run,model,cost,transcript\na,gpt-4o,9,log.jsonl\n"
    run_import("runs.csv --rubric retro-board", {"runs.csv": table, "log.jsonl": codex_exec(1000)})
    [row] = exported(Study.objects.get(), "runs")
    assert (float(row["cost"]), row["cost_source"]) == (9, "imported")
    assert (delivery().cost, row["delivery_cost_source"]) == (pytest.approx(1.025), "priced")


@needs_samples
def test_a_trajectory_beside_the_agents_own_log_counts_once(run_import):
    trial = SAMPLES.parent / "cases" / "transcripts" / "harbor-trial"
    files = (path for path in trial.rglob("*") if path.is_file())
    run_import(IMPORT, {f"runs/a/{path.relative_to(trial)}": path.read_bytes() for path in files})
    assert delivery().amounts[:3] == [0.9, 200_000, 20_000]


def test_a_lower_bound_is_exported_as_unknown(run_import, exported):
    run_import(IMPORT, {**RUN, "runs/a/session.jsonl": claude_session(1, 2, tool="Task")})
    assert (delivery().cost, delivery().cost_at_least) == (None, pytest.approx(3 * SONNET_TURN))
    [row] = exported(Study.objects.get(), "runs")
    assert (row["cost"], row["delivery_cost"], row["cost_source"]) == ("", "", "")
