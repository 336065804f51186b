from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import TieredPrices

from benchmark.transcripts.events import Call, Tokens
from benchmark.transcripts.prices import PriceList

AT = datetime(2026, 6, 1, tzinfo=UTC)


def test_a_call_costs_what_genai_prices_itself_says_on_both_sides_of_each_step():
    prices, stepped = PriceList(at=AT.isoformat()), 0
    wanted = ("anthropic", "google", "openai", "perplexity")  # The last has a fee per request.
    for provider in (each for each in get_snapshot().providers if each.id in wanted):
        for model in (each for each in provider.models if each.is_match(each.id)):
            rates = vars(model.get_prices(AT)).values()
            steps = {t.start for r in rates if isinstance(r, TieredPrices) for t in r.tiers}
            stepped += bool(steps)
            for context in {5000, *steps, *(step + 1 for step in steps)}:
                tokens = Tokens(context - 1300, 1000, 300, 77, cache_write_1h=100)
                usage = Usage(
                    input_tokens=context,
                    cache_read_tokens=1000,
                    cache_write_tokens=300,
                    cache_write_1h_tokens=100,
                    output_tokens=77,
                )
                theirs = calc_price(
                    usage, model.id, provider_id=provider.id, genai_request_timestamp=AT
                )
                ours = prices.of_call(Call("", f"{provider.id}/{model.id}", tokens)).dollars
                assert ours == pytest.approx(float(theirs.total_price), rel=1e-12), model.id
    assert stepped > 3
