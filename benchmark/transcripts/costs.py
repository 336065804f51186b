"""What a conversation cost, and what its latest part did."""

from collections.abc import Sequence
from dataclasses import replace
from math import isclose

from benchmark.studies.models import Study
from benchmark.studies.spend import Spend, joined_sources
from benchmark.transcripts.bills import gaps_in, spend_of_bill
from benchmark.transcripts.events import Summary
from benchmark.transcripts.prices import PriceList
from benchmark.transcripts.reading import Kept, Reading, read_files
from benchmark.transcripts.repeats import is_same_conversation
from benchmark.transcripts.usage import BilledUsage

UNKNOWN = Spend()


def spend_of(files: Sequence[Kept], study: Study | None = None, *, model: str = "") -> Spend:
    """`model` is the declared one. It is used only where the transcript names none."""
    return spend_of_reading(read_files(files), study, model=model)


def spend_of_reading(reading: Reading, study: Study | None = None, *, model: str = "") -> Spend:
    return spend_of_bill(reading.bill, _prices(reading, study, model))


def why_unknown(reading: Reading, study: Study | None = None, *, model: str = "") -> list[str]:
    return gaps_in(reading.bill, _prices(reading, study, model))


def fuller(by_transcripts: Spend, metered: Spend | None) -> Spend:
    """The key proxy sees every call and its tier, but only transcripts can be priced again."""
    if by_transcripts == UNKNOWN:
        return metered or UNKNOWN
    if metered is None or not metered.tokens:
        return by_transcripts
    if by_transcripts.cost is None:
        return by_transcripts if metered.cost is None else metered
    if metered.tokens > by_transcripts.tokens:
        return metered
    if metered.tokens < by_transcripts.tokens or metered.cost_source != by_transcripts.cost_source:
        return by_transcripts
    return by_transcripts if isclose(metered.cost or 0, by_transcripts.cost) else metered


def spend_added(
    earlier: Sequence[Reading], added: Reading, study: Study | None = None, *, model: str = ""
) -> Spend:
    """The total after `added` less the total before it, or unknown where that cannot be told.

    `earlier` has one reading for the first delivery and one for each correction since, with no
    files where none were kept.
    """
    old = [file for reading in earlier for file in reading.files]
    new = [file for file in added.files if file not in old]
    main = [file for file in added.main_files if file in new]
    if not main:
        return UNKNOWN
    is_new = not _overlap(main, old)
    if all(map(_is_one_invocation, main)) or (is_new and _starts_afresh(main, earlier)):
        return spend_of_reading(Reading(new), study, model=model)
    last = earlier[-1].main_files if earlier else []
    if is_new or not _overlap(main, last):
        return UNKNOWN  # Its total holds a part of the conversation that is not on record.
    is_running = any(t.running for f in main for t in f.totals) or not main[0].is_printed
    if is_running and all(map(_is_one_invocation, last)) and len(earlier) > 1:
        parts = [reading.main_files for reading in earlier]
        if not all(files and all(map(_is_one_invocation, files)) for files in parts):
            return UNKNOWN  # No running total was kept just before it, nor all of its parts.
    after = Reading([*old, *new])
    return _difference(after.bill, Reading(old).bill, _prices(after, study, model))


def _overlap(files: Sequence[Summary], others: Sequence[Summary]) -> bool:
    return any(is_same_conversation(file, other) for file in files for other in others)


def _is_one_invocation(file: Summary) -> bool:
    return bool(file.totals) and all(total.running is False for total in file.totals)


def _starts_afresh(files: list[Summary], earlier: Sequence[Reading]) -> bool:
    """Whether a conversation that is new to the record can hold nothing from before."""
    if all(_is_one_invocation(f) or (f.prompts == 1 and not f.continues) for f in files):
        return not any(f.is_printed and t.running for f in files for t in f.totals)
    # Had it gone on from one of these, it would have been recognised.
    programs = {file.format.partition("-")[0] for file in files}
    return bool(earlier) and all(
        programs == {reading.format.partition("-")[0]} for reading in earlier
    )


def _prices(reading: Reading, study: Study | None, model: str) -> PriceList:
    return PriceList(study.prices.all() if study else (), model=model, at=reading.started_at)


def _difference(after: BilledUsage, before: BilledUsage, prices: PriceList) -> Spend:
    seen = set(before.calls)
    if after.totals == before.totals and seen <= set(after.calls):
        added = [call for call in after.calls if call not in seen]
        return spend_of_bill(BilledUsage(calls=added), prices)
    # What both lack was spent before, and makes no difference.
    common = set(before.gaps) & set(after.gaps)
    after, before = (
        replace(bill, calls=[call for call in bill.calls if call not in common])
        for bill in (after, before)
    )
    if before.gaps:
        return UNKNOWN
    whole, part = spend_of_bill(after, prices), spend_of_bill(before, prices)
    pairs = zip(whole.amounts, part.amounts, strict=True)
    amounts = [None if a is None or b is None else a - b for a, b in pairs]
    if any(amount is not None and amount < 0 for amount in amounts[1:]) or not any(amounts):
        return UNKNOWN
    spend = Spend.of(amounts, joined_sources(whole.cost_source, part.cost_source))
    if part.cost is not None and (whole.cost_at_least or 0) > part.cost:
        return replace(spend, cost_at_least=(whole.cost_at_least or 0) - part.cost)
    return replace(spend, cost=None, cost_source="") if (spend.cost or 0) < 0 else spend
