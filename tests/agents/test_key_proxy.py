import base64
import json
from contextlib import closing

import pytest

from benchmark.agents import key_proxy
from benchmark.agents.base import LastingFault
from benchmark.agents.key_proxy import KeyProxy
from benchmark.agents.meter import Meter
from benchmark.agents.providers import PROVIDERS
from benchmark.agents.sent import CallLog
from benchmark.transcripts.models import Price
from benchmark.transcripts.prices import PriceList
from tests.support.model_api import CACHE_READ, INPUT, KEY, OUTPUT, Fail, ModelApi

GEMINI = "/v1beta/models/own:streamGenerateContent?alt=sse"


def proxy_to(provider="anthropic", most=10, network=False):
    prices = PriceList([Price(model="own", input=1, cache_read=0.1, output=10)])
    meter = Meter(most, prices)
    return KeyProxy(PROVIDERS[provider], meter, CallLog(), network=network), meter


def call(proxy, url="/v1/messages", *, method="POST", model="own", headers=None, **asked_for):
    """Returns the status, and all else that the agent is told."""
    told = []
    body = base64.b64encode(json.dumps({"model": model, **asked_for}).encode())
    headers = {"authorization": f"Bearer {proxy.token}"} if headers is None else headers
    asked = {"id": 1, "method": method, "url": url, "headers": headers, "body": body}
    proxy.answer(asked, lambda kind, **fields: told.append(fields))
    return told[0]["status"], str(told)


@pytest.mark.parametrize(
    ("provider", "url", "header"),
    [
        ("anthropic", "/v1/messages?beta=true", "x-api-key"),
        ("openai", "/v1/responses", "authorization"),
        ("gemini", GEMINI, "x-goog-api-key"),
    ],
)
def test_a_call_goes_on_with_the_key_for_the_token_and_is_counted(model_api, provider, url, header):
    proxy, meter = proxy_to(provider)
    assert call(proxy, url)[0] == 200
    (heard,) = model_api.calls
    assert (heard.path, heard.headers[header].split()[-1]) == (url, KEY)
    assert proxy.token not in str(heard.headers)
    assert meter.spend.amounts == [pytest.approx(0.0035), INPUT, OUTPUT, CACHE_READ, 0]


def test_a_token_is_good_for_its_own_job_while_that_lasts(model_api):
    (proxy, _), (other, _) = proxy_to(), proxy_to()
    assert call(proxy, headers={"x-api-key": other.token})[0] == 401
    assert call(proxy, headers={})[0] == 401
    with closing(proxy):
        assert call(proxy)[0] == 200
    assert call(proxy)[0] == 401
    assert len(model_api.calls) == 1


def test_only_model_calls_go_on_and_only_to_the_configured_provider(model_api):
    proxy, _ = proxy_to()
    with ModelApi() as elsewhere:
        host = elsewhere.url.removeprefix("http://")
        for url in (
            f"{elsewhere.url}/v1/messages",
            f"@{host}/v1/messages",
            "/v1/messages/../files",
        ):
            assert call(proxy, url)[0] == 404
        assert call(proxy, "/v1/messages/batches")[0] == call(proxy, method="GET")[0] == 404
        assert call(proxy, headers={"x-api-key": proxy.token, "host": host})[0] == 200
    assert [each.headers["host"] for each in model_api.calls] == [model_api.url[7:]]


def test_a_quoted_key_is_taken_out_of_the_body_and_the_headers(model_api):
    model_api.script(Fail())
    status, told = call(proxy_to()[0])
    assert (status, told.count("[key]"), KEY in told) == (400, 2, False)
    pieces = key_proxy._in_whole_lines(iter([b"a\n" + KEY[:9].encode(), KEY[9:].encode()]))
    assert list(pieces) == [b"a\n", KEY.encode()]


def test_a_provider_that_is_down_gives_an_error_to_try_again_on(model_api):
    proxy, _ = proxy_to()
    model_api.shutdown()
    model_api.server_close()
    assert call(proxy)[0] == 502
    assert "ConnectError" in proxy.last_trouble


def test_a_model_with_no_price_has_an_unknown_cost_and_still_a_limit(model_api):
    proxy, meter = proxy_to(most=0.05)
    assert [call(proxy, model="unheard-of")[0] for _ in range(3)] == [200, 200, 402]
    assert (meter.spend.cost, meter.spend.output_tokens) == (None, 2 * OUTPUT)


def test_only_our_own_variables_name_a_provider(model_api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-for-another-program")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{model_api.url}/other")
    monkeypatch.setenv("FIRSTTRY_ANTHROPIC_URL", f"{model_api.url}/v1/")
    assert call(proxy_to()[0])[0] == 200
    assert model_api.calls[0].path == "/v1/messages"

    monkeypatch.setenv("FIRSTTRY_ANTHROPIC_KEY", "two\nlines of made-up key")
    with pytest.raises(LastingFault, match="does not hold a key") as caught:
        proxy_to()
    assert "made-up" not in str(caught.value)
    monkeypatch.delenv("FIRSTTRY_ANTHROPIC_KEY")
    monkeypatch.delenv("FIRSTTRY_ANTHROPIC_URL")
    with pytest.raises(LastingFault, match="FIRSTTRY_ANTHROPIC_KEY is not set"):
        proxy_to()


@pytest.mark.parametrize(
    ("address", "own"),
    [
        ("http://localhost:11434/v1", True),
        ("http://192.168.1.20:8000", True),
        ("http://[::1]:8000", True),
        ("http://ollama:11434", True),
        ("http://host.docker.internal:1234", True),
        ("https://gateway.example", False),
        ("https://localhost.example", False),
    ],
)
def test_only_an_address_of_ones_own_may_have_a_short_key_or_none(monkeypatch, address, own):
    provider = PROVIDERS["openai"]
    monkeypatch.setenv("FIRSTTRY_OPENAI_URL", address)
    for key in ("", "ollama"):
        monkeypatch.setenv("FIRSTTRY_OPENAI_KEY", key)
        if own:
            assert (provider.key(), provider.is_local_model()) == (key, True)
        else:
            with pytest.raises(LastingFault, match="FIRSTTRY_OPENAI_KEY"):
                provider.key()
    monkeypatch.setenv("FIRSTTRY_OPENAI_KEY", KEY)
    assert not provider.is_local_model()


def test_a_short_key_is_not_taken_out_of_what_a_local_model_says(model_api, monkeypatch):
    model_api.key = "Done"
    monkeypatch.setenv("FIRSTTRY_ANTHROPIC_KEY", "Done")
    assert "Done." in call(proxy_to()[0])[1]


@pytest.mark.parametrize(
    ("provider", "url", "asked"),
    [
        ("anthropic", "/v1/messages", {"tools": [{"type": "web_fetch_20250910", "name": "f"}]}),
        ("anthropic", "/v1/messages", {"mcp_servers": [{"type": "url", "name": "remote"}]}),
        ("openai", "/v1/responses", {"tools": [{"type": "web_search"}]}),
        ("openai", "/v1/chat/completions", {"web_search_options": {}}),
        ("openai", "/v1/alpha/search", {}),
        ("gemini", GEMINI, {"tools": [{"googleSearch": {}}]}),
        ("gemini", GEMINI, {"tools": [{"url_context": {}}]}),
    ],
)
def test_a_providers_web_tools_are_only_for_an_agent_with_a_network(
    model_api, provider, url, asked
):
    status, told = call(proxy_to(provider)[0], url, **asked)
    assert (status, "network" in told, model_api.calls) == (403, True, [])
    assert call(proxy_to(provider, network=True)[0], url, **asked)[0] == 200


def test_an_agents_own_tool_may_have_a_web_tools_name(model_api):
    assert call(proxy_to()[0], tools=[{"name": "web_search", "input_schema": {}}])[0] == 200


def test_geminis_400_is_a_refused_key_only_where_it_says_so(model_api):
    proxy, _ = proxy_to("gemini")
    model_api.script(Fail(), Fail(reason="API_KEY_INVALID"))
    call(proxy, GEMINI)
    proxy.stop_if_need_be()
    call(proxy, GEMINI)
    with pytest.raises(LastingFault, match=r"refused the key\. Check FIRSTTRY_GEMINI_KEY"):
        proxy.stop_if_need_be()
