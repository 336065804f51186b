"""Setting a run's levels against its traffic and its transcripts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

from django.db import transaction

from benchmark.agents.models import Sent
from benchmark.artifacts.blobs import DamagedFile
from benchmark.contradictions.claims import PROGRAMS, Claim, claims_of, effort_named, letters
from benchmark.contradictions.models import Contradiction
from benchmark.studies.models import Run
from benchmark.transcripts.model_names import (
    HELPER_SHARE,
    contradicting,
    disagree,
    is_replaced,
    plain,
)
from benchmark.transcripts.reading import Reading, read_files

NO_EFFORT = "no effort"
_LONGEST = 200
# Each program joins "mcp", the server and the tool in a way of its own.
_MCP_TOOL = re.compile(r"mcp_+(.+)", re.I)


@transaction.atomic
def check(run: Run) -> None:
    """A lead's word stands for as long as the level, and what ran, stay the same."""
    sent, owners = list(run.sent.filter(main=True)), defaultdict(list)
    for transcript in run.transcripts.all():
        owners[transcript.owner].append(transcript)
    # A run from a bundle of results has its contradictions, and nothing to find them in again.
    if not sent and not owners:
        return
    with suppress(DamagedFile):  # What was found while it was whole still holds.
        _store(run, sent, [read_files(files) for files in owners.values()])


def _store(run: Run, sent: list[Sent], readings: list[Reading]) -> None:
    kept = []
    for claim in claims_of(run):
        source, ran = Contradiction.Source.TRAFFIC, set(_in_traffic(claim, run, sent))
        if not ran:
            source = Contradiction.Source.TRANSCRIPT
            ran = {found for each in readings for found in _in_transcript(claim, each)}
        if ran:
            words = ", ".join(sorted(ran))[:_LONGEST]
            run.contradictions.filter(level=claim.level).exclude(ran=words).delete()
            run.contradictions.update_or_create(
                level=claim.level, defaults={"ran": words, "source": source}
            )
            kept.append(claim.level)
    run.contradictions.exclude(level__in=kept).delete()


def _in_traffic(claim: Claim, run: Run, sent: list[Sent]) -> Iterator[str]:
    """As strict as the check before a plan: a command may use its settings in ways of its own."""
    known = run.agent != "command"
    given = str(run.agent_settings.get("model", ""))
    is_exact = known and plain(claim.model) == plain(given)
    offered = defaultdict(set)  # By turn. A server may connect after a turn's first call.
    for calls in sent:
        offered[calls.owner, calls.turn].update(calls.tools)
        if disagree(claim.model, calls.model) or (is_exact and is_replaced(given, calls.model)):
            yield calls.model
        effort = effort_named(calls.effort) or (known and (calls.effort or "none"))
        if claim.effort and effort and effort != claim.effort:
            yield calls.effort or NO_EFFORT
    for tools in offered.values():
        servers = _servers_among(claim, tools)
        yield from servers & claim.absent_servers
        # A program that looks its tools up when it needs them offers none by name.
        if known and not any("toolsearch" in letters(tool) for tool in tools):
            yield from (f"no tool of {server}" for server in claim.servers - servers)


def _in_transcript(claim: Claim, reading: Reading) -> Iterator[str]:
    """That a transcript shows no effort, or no use of a tool, proves nothing."""
    if claim.model:
        yield from contradicting(claim.model, reading)
    if claim.effort:
        efforts = reading.main_efforts
        others = [each for each in efforts if effort_named(each) not in (claim.effort, "")]
        if sum(efforts[each] for each in others) > HELPER_SHARE * efforts.total():
            yield from map(effort_named, others)
    program = PROGRAMS.get(reading.format.partition("-")[0])
    if claim.program and program and program != claim.program:
        yield program
    yield from _servers_among(claim, reading.tools) & claim.absent_servers


def _servers_among(claim: Claim, tools: Iterable[str]) -> set[str]:
    """A tool is of the server that has the most of its first words: `web-pro`, and not `web`."""
    found, servers = set[str](), claim.servers | claim.absent_servers
    for named in filter(None, map(_MCP_TOOL.match, tools)):
        starts = accumulate(re.findall(r"[^\W_]+", named[1].casefold()))
        found.update([start for start in starts if start in servers][-1:])
    return found
