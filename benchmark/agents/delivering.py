"""An agent's first attempt at a task."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction

from benchmark.agents import sent, turns
from benchmark.artifacts.intake import StoredFile
from benchmark.artifacts.models import Artifact
from benchmark.jobs import notices
from benchmark.sandbox import actions as sandbox
from benchmark.studies.models import Run, Study, Usage
from benchmark.studies.spend import Spend
from benchmark.transcripts.actions import keep_with_run
from benchmark.transcripts.costs import UNKNOWN, fuller, spend_of


@dataclass(frozen=True)
class Delivered:
    artifact: Artifact | None  # None where the agent finished and left no files.
    transcripts: Sequence[StoredFile]
    spend: Spend
    agent_version: str
    tools: Sequence[str]  # Those that the model was offered.
    system_prompt: str = ""
    agent: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    prompt: str = ""
    removed: str = ""  # For `Revision.removed`.
    rows: Sequence[sent.Row] = ()  # What its calls asked for.


def deliver(
    agent: str,
    settings: Mapping[str, Any],
    prompt: str,
    *,
    study: Study | None,
    most_dollars: float | None = None,
) -> Delivered:
    """Blocks while the agent works in an empty folder. Raises AgentFault."""
    turn = turns.take(turns.Ask(agent, dict(settings), prompt, study, most_dollars=most_dollars))
    model = str(settings.get("model", ""))
    spend = turn.spend or fuller(spend_of(turn.transcripts, study, model=model), turn.metered)
    return Delivered(
        turn.artifact,
        turn.transcripts,
        spend,
        turn.agent_version,
        turn.tools,
        turn.system_prompt,
        agent,
        settings,
        prompt,
        turn.removed,
        turn.sent,
    )


@transaction.atomic
def keep(run: Run, delivered: Delivered) -> None:
    run.agent = delivered.agent or run.agent
    run.agent_settings = dict(delivered.settings) or run.agent_settings
    run.agent_version = delivered.agent_version[:100]
    prompts = {
        "task": delivered.prompt,
        "system": delivered.system_prompt,
        "tools": "\n".join(delivered.tools),
    }
    run.prompts = {name: text for name, text in prompts.items() if text} | run.prompts
    run.save(update_fields=["agent", "agent_settings", "agent_version", "prompts"])
    sent.store(run, delivered.rows)
    keep_with_run(run, delivered.transcripts)
    worked_out = run.usages.filter(scope=Usage.Scope.DELIVERY).first()
    if delivered.spend not in (UNKNOWN, worked_out and worked_out.spend):
        figures = {**asdict(delivered.spend), "from_transcripts": False}
        run.usages.update_or_create(scope=Usage.Scope.DELIVERY, defaults=figures)
    if delivered.artifact:
        revision = run.revisions.create(artifact=delivered.artifact, removed=delivered.removed)
        sandbox.smoke_test(revision)
    notices.announce(notices.study_topic(run.study_id))
