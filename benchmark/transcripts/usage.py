"""What a set of files was billed for, with nothing counted twice."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmark.transcripts.events import Call, Summary, Tokens, Total, add_up
from benchmark.transcripts.repeats import conversations, distinct_calls, with_unique_ids

NO_SUBAGENT = "a subagent's transcript is missing"


@dataclass
class BilledUsage:
    totals: list[Total] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # Those that no total includes.
    included: list[Call] = field(default_factory=list)  # They show at what rates a total ran up.

    @property
    def tokens(self) -> Tokens:
        summed = [tokens for total in self.totals for tokens in total.models.values()]
        return add_up([*summed, *(call.tokens for call in self.calls)])

    @property
    def reported_cost(self) -> float | None:
        costs = [total.cost for total in self.totals] + [call.cost for call in self.calls]
        return sum(cost or 0 for cost in costs) if costs and None not in costs else None

    @property
    def gaps(self) -> list[Call]:
        return [call for call in self.calls if call.gap or not call.tokens.known]


def without_copies(files: Sequence[Summary]) -> list[Summary]:
    """An ATIF file retells an agent's own log under other ids. The fuller account counts."""

    def fullness(account: list[Summary]) -> tuple[int, bool, bool, bool]:
        bill = _of_conversation(account)
        extras = any(call.tier or call.tokens.searches for call in (*bill.calls, *bill.included))
        return bill.tokens.total, bool(bill.gaps), extras, bill.reported_cost is not None

    copies = set[int]()
    for group in conversations(files):
        own = [file for file in group if file.format != "atif"]
        if own and (retold := [file for file in group if file.format == "atif"]):
            lesser = min(retold, own, key=fullness)
            copies.update(map(id, lesser))
    return [file for file in files if id(file) not in copies]


def billed_usage(files: Sequence[Summary]) -> BilledUsage:
    parts = [_of_conversation(group) for group in conversations(files)]
    return BilledUsage(
        [total for part in parts for total in part.totals],
        [call for part in parts for call in part.calls],
        [call for part in parts for call in part.included],
    )


def _of_conversation(files: list[Summary]) -> BilledUsage:
    """The calls and the program's totals are two accounts of one thing. The fuller one counts."""
    files = with_unique_ids(files)
    calls = distinct_calls(files)
    if _has_session(files):
        # Where a program's output breaks off, its session file goes on.
        printed = {call.id for file in files if file.is_printed for call in file.calls if call.gap}
        calls = [call for call in calls if call.id not in printed]
    counted = [call for call in calls if call.tokens.known]
    totals = _without_repeats([total for file in files for total in file.totals])
    later = _left_out(files, totals, calls) if totals else calls
    outside = {call.id for call in later}
    included = [call for call in counted if call.id not in outside]
    if included and not any(total.size for total in totals):
        totals = [_with_tokens_of(included, totals)]  # A cost alone: the calls say what it bought.
    named = next((call.model for call in calls if call.model and not call.subagent), "")
    bill = BilledUsage([_with_model(total, named) for total in totals], later, included)
    lead = bill.tokens.total - add_up(call.tokens for call in counted).total
    is_reported = any(total.cost is not None for total in totals)
    if counted and lead < 0:
        bill = BilledUsage(calls=calls)
    elif included and lead == 0 and not is_reported and not any(call.gap for call in included):
        bill = BilledUsage(calls=[*included, *later])
    is_whole = lead >= 0 and totals and all(total.with_subagents for total in totals)
    gaps = [gap for file in files for gap in file.gaps]
    gaps += [] if is_whole else [NO_SUBAGENT] * _missing_subagents(files)
    bill.calls += [Call(f"{gap} {n}", "", Tokens(), gap=gap) for n, gap in enumerate(gaps)]
    return bill


def _missing_subagents(files: list[Summary]) -> int:
    sources = [file for file in files if not file.is_printed] if _has_session(files) else files
    started = {child or key for file in sources for key, child in file.subagents.items()}
    return len(started) - sum(file.subagent for file in files)


def _with_tokens_of(calls: list[Call], totals: list[Total]) -> Total:
    by_model = defaultdict(list)
    for call in calls:
        by_model[call.model].append(call.tokens)
    models = {model: add_up(tokens) for model, tokens in by_model.items()}
    return totals[-1]._replace(models=models, cost=BilledUsage(totals).reported_cost)


def _with_model(total: Total, model: str) -> Total:
    return total._replace(models={model: total.models[""]}) if list(total.models) == [""] else total


def _without_repeats(totals: list[Total]) -> list[Total]:
    """Totals of single invocations add up. A running one replaces those before it."""
    kept: list[Total] = []
    size = 0
    distinct = {total.id or position: total for position, total in enumerate(totals)}.values()
    for total in sorted(distinct, key=lambda total: (total.size, total.running is not False)):
        fits = total.size >= size + total.at_least or total.size == size
        if total.running or (total.running is None and fits):
            if total.size >= size:
                earlier = sum(each.searches for each in kept) if total.size > size else 0
                kept, size = [total._replace(searches=total.searches + earlier)], total.size
        else:
            kept.append(total)
            size += total.size
    return kept


def _ended_without_a_total(file: Summary, files: list[Summary]) -> bool:
    """Whether it is the output of an invocation that no other file tells of."""
    if file.totals or not file.is_printed or _has_session(files):
        return False
    running = (other for other in files if any(total.running for total in other.totals))
    return not any("" < file.started_at < other.started_at for other in running)


def _has_session(files: list[Summary]) -> bool:
    return any(not (file.is_printed or file.subagent) for file in files)


def _left_out(files: list[Summary], totals: list[Total], calls: list[Call]) -> list[Call]:
    """A total is written at exit, so a program that was killed made calls after its last one."""
    covered, later = set[str](), set[str]()
    kept = [total._replace(searches=0) for total in totals]
    for file in files:
        if file.totals:
            covered.update(call.id for call in file.calls[: file.totals[-1].calls_before])
        is_latest = any(total._replace(searches=0) in kept for total in file.totals)
        if is_latest or _ended_without_a_total(file, files):
            later.update(call.id for call in file.calls)
    later -= covered
    since = min((call.at for call in calls if call.id in later and call.at), default=None)
    apart = not all(total.with_subagents for total in totals)
    return [
        call
        for call in calls
        if call.id in later or (call.subagent and (apart or (since and call.at >= since)))
    ]
