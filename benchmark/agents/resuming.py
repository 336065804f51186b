"""Whether a run's conversation can be taken up again."""

from collections.abc import Iterable

from django.conf import settings as site
from django.db.models import Prefetch, QuerySet

from benchmark.agents import settings
from benchmark.agents.programs import PROGRAMS
from benchmark.artifacts.intake import StoredFile
from benchmark.inputs import BadInput
from benchmark.studies.models import Run
from benchmark.transcripts.models import Transcript


def as_files(transcripts: Iterable[Transcript]) -> list[StoredFile]:
    return [StoredFile(each.name, each.blob, each.size) for each in transcripts]


def with_first_transcripts(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.prefetch_related(Prefetch("transcripts", Transcript.objects.filter(owner="")))


def first_conversation(run: Run) -> list[StoredFile]:
    return as_files(each for each in run.transcripts.all() if not each.owner)


def latest_conversation(agent: str, turns: Iterable[list[StoredFile]]) -> list[StoredFile]:
    """Of the turns' files, latest first, the first that the agent can go on from."""
    program = PROGRAMS.get(agent)
    return next((files for files in turns if program and program.session_in(files)), [])


def why_not_resumable(run: Run) -> str:
    if not run.agent:
        return "It has no agent."
    if run.agent in site.AGENTS:
        return ""
    try:
        settings.check(run.agent, run.agent_settings)
    except BadInput as error:
        return error.problems[0]
    program = PROGRAMS[run.agent]
    if program.needs_session and not program.session_in(first_conversation(run)):
        return f"It has no session file of {settings.TITLES[run.agent]}. Import that with the run."
    return ""
