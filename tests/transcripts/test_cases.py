"""Small files that version 0.1.0 priced wrongly, each with its right value."""

import pytest

from tests.support.transcripts import SAMPLES, SONNET, needs_samples

pytestmark = needs_samples
CASES = SAMPLES.parent / "cases" / "transcripts"


@pytest.mark.parametrize(
    ("name", "cost", "tokens", "models"),
    [
        ("advisor.jsonl", 0.775, 129_000, 2),
        ("fast-mode.jsonl", 4.5, 110_000, 1),
        ("web-search.jsonl", 0.145, 11_000, 1),
        ("one-hour-cache.jsonl", 0.6, 100_000, 1),
        ("bedrock.jsonl", 0.495, 110_000, 1),
        ("other-vendor.json", 0.082, 110_000, 1),
    ],
)
def test_at_list_prices(as_json, name, cost, tokens, models):
    got = as_json(CASES / name)
    assert (got["cost"], got["cost_source"]) == (pytest.approx(cost), "priced")
    assert (got["tokens"]["total"], len(got["models"])) == (tokens, models)


@pytest.mark.parametrize(
    ("name", "cost"), [("other-vendor.json", 0.082), ("one-hour-cache.jsonl", 0.6)]
)
def test_at_own_prices(as_json, study, name, cost):
    study.prices.create(model="glm-4.6", input=0.6, output=2.2)
    study.prices.create(model=SONNET, input=3, output=15, cache_read=0.3, cache_write=3.75)
    got = as_json(CASES / name, "--study", study.slug)
    assert (got["cost"], got["cost_source"]) == (pytest.approx(cost), "own-prices")
