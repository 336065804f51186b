"""What a bill comes to: which reported costs stand, and what the rest is priced at."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from benchmark.studies.spend import CostSource, Spend, joined_sources
from benchmark.transcripts.events import Call, Tokens, Total, add_up
from benchmark.transcripts.model_names import disagree, plain
from benchmark.transcripts.prices import Priced, PriceList
from benchmark.transcripts.usage import BilledUsage

REPORTED = CostSource.REPORTED.value


def spend_of_bill(bill: BilledUsage, prices: PriceList) -> Spend:
    """With any gap the cost is unknown, and what is certain is its lower bound."""
    parts, tokens = _parts(bill, prices), bill.tokens
    dollars = round(sum(part.dollars for part in parts), 12)
    counts = [tokens.input_uncached, tokens.output, tokens.cache_read, tokens.cache_write]
    if not parts or any(part.gap for part in parts):
        return replace(Spend.of([None, *counts], ""), cost_at_least=dollars or None)
    if len(parts) == 1:
        dollars = parts[0].dollars  # To the last digit, as it was reported.
    return Spend.of([dollars, *counts], joined_sources(*{part.source for part in parts}))


def gaps_in(bill: BilledUsage, prices: PriceList) -> list[str]:
    return list(dict.fromkeys(part.gap for part in _parts(bill, prices) if part.gap))


def _parts(bill: BilledUsage, prices: PriceList) -> list[Priced]:
    bill, parts, sums = _as_answered(bill), [], []
    for total in bill.totals:
        if total.cost is not None and _stands(total, bill.included, prices):
            parts.append(Priced(total.cost, REPORTED))
            continue
        shares = total.shares or {}
        parts += [Priced(share, REPORTED) for share in shares.values()]
        used = {model: tokens for model, tokens in total.models.items() if tokens.total}
        for model, tokens in (used or total.models).items():
            if model not in shares:
                searches = (tokens.searches or 0) + total.searches
                sums.append(_as_call(model, tokens._replace(searches=searches), total.tier))
    parts += map(prices.of_call, _itemised(sums, bill))
    for call in bill.calls:
        is_from_a_table = call.tokens.known or call.gap
        is_guess = is_from_a_table and (not call.cost or prices.is_own(call.model, call.tier))
        if call.cost is None or is_guess:
            parts.append(prices.of_call(call))
        else:
            parts.append(Priced(call.cost, REPORTED, call.gap))
    return parts


def _as_answered(bill: BilledUsage) -> BilledUsage:
    """A program books a call under the model that it asked for, though another may answer."""
    main = [call for call in bill.included if not (call.subagent or call.helper)]
    answered = {call.model for call in main}
    if len(answered) != 1 or len(bill.totals) != 1 or not bill.totals[0].models:
        return bill
    [model], [total] = answered, bill.totals
    models = dict(total.models)
    booked = sum(tokens.context for name, tokens in models.items() if not disagree(name, model))
    asked = max(models, key=lambda name: models[name].total)
    if booked >= sum(call.tokens.context for call in main) or not disagree(asked, model):
        return bill
    models[model] = add_up([models.pop(asked), models.get(model, Tokens())])
    return replace(bill, totals=[total._replace(models=models, shares={})])


def _stands(total: Total, included: list[Call], prices: PriceList) -> bool:
    """A program's guess yields to a lead's price, and its zero means that it knew no price."""
    if total.shares is not None:
        return False
    if total.firm or not total.size:
        return True
    used = {(model, "") for model in total.models} | {(c.model, c.tier) for c in included}
    return bool(total.cost) and not any(prices.is_own(*each) for each in used)


def _as_call(model: str, tokens: Tokens, tier: str) -> Call:
    """At the rates of a small call: priced as one, a sum would count as a long context."""
    return Call("", model, tokens, tier=tier, longest=1)


def _itemised(sums: list[Call], bill: BilledUsage) -> list[Call]:
    """The calls that the sums are known to hold, each with its own rates, and what is left."""
    names = {plain(model) for total in bill.totals for model in total.models}
    ours, theirs = _by_model(sums), _by_model(bill.included)
    if len(names) == 1:  # Such a sum may be of several models, under the name of the main one.
        theirs = dict.fromkeys(names, bill.included)
    items = []
    for name, wholes in ours.items():
        calls = [
            call._replace(tokens=call.tokens._replace(output=call.tokens.output or 0), gap="")
            for call in theirs.get(name, ())
            if call.tokens.input_uncached is not None
        ]
        whole, shown = (add_up(each.tokens for each in group) for group in (wholes, calls))
        rest = [(a or 0) - (b or 0) for a, b in zip(whole, shown, strict=True)]
        if not calls or None in (whole.input_uncached, whole.output) or min(rest[:4]) < 0:
            items += wholes
            continue
        items += [call._replace(model=call.model or wholes[0].model) for call in calls]
        if any(count > 0 for count in rest):
            tiers = {call.tier for call in calls}
            tier = tiers.pop() if len(tiers) == 1 else ""
            items.append(_as_call(wholes[0].model, Tokens(*(max(n, 0) for n in rest)), tier))
    return items


def _by_model(calls: Iterable[Call]) -> dict[str, list[Call]]:
    found = defaultdict(list)
    for call in calls:
        found[plain(call.model)].append(call)
    return found
