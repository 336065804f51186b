"""Which files and calls repeat each other.

An id alone does not tell: a gateway may give one to every response, and counts can be equal.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from benchmark.transcripts.events import Call, Summary, add_up

# Shorter ids of tool calls are counters, which every conversation starts again.
RANDOM_ID = 20


def _is_finished(call: Call) -> bool:
    return call.tokens.output is not None


def _fit(one: Call, other: Call) -> bool:
    return all(a == b or not (a and b) for a, b in zip(one.marks, other.marks, strict=False))


def with_unique_ids(files: Sequence[Summary]) -> list[Summary]:
    """The same files, in which two calls have the same id only if they are one call."""
    if len(files) == 1 and len({call.id for call in files[0].calls}) == len(files[0].calls):
        return list(files)
    calls = [list(file.calls) for file in files]
    # By id and input, and by id alone: each call that is known, with the files that hold it.
    known: dict[tuple[str, int | None], list[tuple[Call, set[int]]]] = defaultdict(list)
    # Until a response has finished, its count of input may be missing or may still grow.
    for finished in (True, False):
        for number, own in enumerate(calls):
            for position, call in enumerate(own):
                if _is_finished(call) != finished:
                    continue
                exact, loose = known[call.id, call.tokens.context], known[call.id, None]
                others = exact if finished else (*exact, *loose)
                same = (each for each in others if number not in each[1] and _fit(call, each[0]))
                if (found := next(same, None)) is None:
                    found = _numbered(call, len(loose)), set()
                    exact.append(found)
                    loose.append(found)
                found[1].add(number)
                own[position] = call._replace(id=found[0].id)
    return [replace(file, calls=own) for file, own in zip(files, calls, strict=True)]


def _numbered(call: Call, number: int) -> Call:
    return call._replace(id=f"{call.id} #{number}") if number else call


def distinct_calls(files: Sequence[Summary]) -> list[Call]:
    """Of files with unique ids."""

    def fullness(call: Call) -> tuple[int, bool, bool, bool]:
        # A stream lacks the output, the effort or the model that the session file has.
        return call.tokens.total, _is_finished(call), bool(call.effort), bool(call.model)

    calls: dict[str, Call] = {}
    for file in files:
        for call in file.calls:
            if call.id not in calls or fullness(call) > fullness(calls[call.id]):
                calls[call.id] = call
    return list(calls.values())


def is_same_conversation(one: Summary, other: Summary) -> bool:
    """A fork has a session of its own, and is known by the calls that it repeats."""
    if one.session and one.session == other.session:
        return True
    if (one.format == "atif") != (other.format == "atif"):
        return _is_retold(one, other)
    ours = defaultdict(list)
    for call in one.calls:
        if not call.gap:
            ours[call.id, call.tokens.context].append(call)
    return any(
        _fit(call, twin)
        for call in other.calls
        for twin in ours.get((call.id, call.tokens.context), ())
    )


def _is_retold(one: Summary, other: Summary) -> bool:
    """A converter to ATIF may give the session an id of its own, but keeps tools' ids and sums."""
    if any(len(key) >= RANDOM_ID and key in other.tools for key in one.tools):
        return True
    models = [{call.model.rpartition("/")[2] for call in f.calls} - {""} for f in (one, other)]
    if all(models) and models[0].isdisjoint(models[1]):
        return False
    return not _sums(one).isdisjoint(_sums(other))


def _sums(file: Summary) -> set[tuple[int, int]]:
    accounts = [[call.tokens for call in file.calls], *(t.models.values() for t in file.totals)]
    return {(each.context, each.output) for each in map(add_up, accounts) if each.output}


def conversations(files: Sequence[Summary]) -> list[list[Summary]]:
    groups: list[list[Summary]] = []
    for file in sorted(files, key=lambda file: file.subagent):
        linked = [g for g in groups if any(is_same_conversation(file, other) for other in g)]
        if file.subagent and not linked:
            # Not every subagent's file names its parent.
            program = file.format.partition("-")[0]
            linked = [group for group in groups if group[0].format.startswith(program)][:1]
        groups = [group for group in groups if not any(group is each for each in linked)]
        groups.append([*(member for group in linked for member in group), file])
    return groups


def with_subagents_marked(files: Sequence[Summary]) -> list[Summary]:
    """In some formats a subagent's file looks like any other, and only its parent's says so."""
    parents = {
        child: file.session
        for file in files
        for child in file.subagents.values()
        if child and child != file.session
    }
    marked = []
    for file in files:
        if file.session not in parents:
            marked.append(file)
            continue
        session = file.session
        for _ in parents:
            session = parents.get(session, session)
        calls = [call._replace(subagent=True) for call in file.calls]
        if not any(call.tokens.known for call in calls) and file.totals:
            sums = file.totals[-1].models.items()
            calls = [Call(file.session, *each, subagent=True, longest=1) for each in sums]
        marked.append(replace(file, session=session, subagent=True, calls=calls, totals=[]))
    return marked
