"""What a provider says that it billed for one response. Parsers and the key proxy both read it."""

from typing import Any

from benchmark.transcripts.events import Call, Tokens
from benchmark.transcripts.parsers.values import count, less, name, obj, objs, plus, word
from benchmark.transcripts.records import Json

# Tiers that have prices of their own. Providers have many more words for the ordinary one.
TIERS = ("fast", "ultrafast", "priority", "flex", "batch")
IN_THE_US = "us"
# OpenAI's, Anthropic's and LiteLLM's names, and those of the converters to ATIF.
READS = ("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
WRITES = (
    *("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens"),
    *("cache_write_input_tokens", "input_cache_creation", "cacheWriteTokens"),
)


def billed_calls(model: str, usage: Json) -> list[Call]:
    """The response's own call, then any that the provider made for it and left out of its counts.

    They have no ids yet.
    """
    own = Call("", model, tokens_of(usage), tier=tier_of(usage))
    if not (iterations := objs(usage.get("iterations"))):
        return [own]
    served = next((i.get("model") for i in iterations if i.get("type") == "fallback_message"), None)
    others, longest = [], 0
    for iteration in iterations:
        kind, tokens = iteration.get("type"), tokens_of(iteration)
        other = Call("", name(iteration.get("model")) or model, tokens, tier=own.tier, helper=True)
        if kind == "advisor_message":
            others.append(other._replace(tier=tier_of({**usage, "speed": None})))
        elif kind == "compaction":
            if "prompt_tokens" not in usage:  # LiteLLM has added it in.
                others.append(other)
        elif served and iteration.get("model") != served:
            if tokens.output:  # A model that declines before any output is seldom billed.
                others.append(other)
        else:
            longest = max(longest, tokens.context)
    return [own._replace(longest=longest), *others]


def tokens_of(usage: Json) -> Tokens:
    if "promptTokenCount" in usage:
        return _googles(usage)
    asked, answered = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
    details = obj(usage, f"{asked}_tokens_details")
    given, output = count(usage.get(f"{asked}_tokens")), count(usage.get(f"{answered}_tokens"))
    if asked == "input" and not details:  # Anthropic counts its cache beside the input.
        read = count(usage.get("cache_read_input_tokens"))
        written = count(usage.get("cache_creation_input_tokens"))
    else:
        read, written = largest(READS, details, usage), largest(WRITES, details, usage)
        given = uncached(given, read, written)
    made = obj(usage, f"{answered}_tokens_details")
    reasoning = count(made.get("reasoning_tokens", made.get("thinking_tokens")))
    if reasoning and usage.get("total_tokens") == plus(given, read, written, output, reasoning):
        output = plus(output, reasoning)  # As xAI does, it left them out of the output.
    kept = obj(usage, "cache_creation") or obj(details, "cache_creation_token_details")
    hour = count(kept.get("ephemeral_1h_input_tokens"))
    if kept and not written:
        written = plus(written, hour, kept.get("ephemeral_5m_input_tokens"))
    searches = count(obj(usage, "server_tool_use").get("web_search_requests"))
    return Tokens(given, read, written, output, reasoning, hour, searches)


def _googles(usage: Json) -> Tokens:
    """It leaves out the counts that are zero."""
    cached, thoughts = usage.get("cachedContentTokenCount"), usage.get("thoughtsTokenCount")
    given = plus(less(usage["promptTokenCount"], cached), usage.get("toolUsePromptTokenCount"))
    output = plus(usage.get("candidatesTokenCount"), thoughts, 0)
    return Tokens(given, count(cached), None, output, count(thoughts))


def largest(keys: tuple[str, ...], *places: Json) -> int | None:
    """One count may be given under several names, and be left at zero under some."""
    found = (count(place[key]) for place in places for key in keys if key in place)
    return max((each for each in found if each is not None), default=None)


def uncached(given: Any, read: int | None, written: int | None) -> int | None:
    """Of an input that should include the cache. What cannot fit in it was counted beside it."""
    rest = count(given)
    for part in (read, written):
        if rest and part and part <= rest:
            rest -= part
    return rest


def tier_of(fields: Json) -> str:
    """Words that change a call's rates, as in `fast us`. Blank for the ordinary rates."""
    service = fields.get("service_tier") or fields.get("serviceTier") or fields.get("trafficType")
    said = (word(fields.get("speed")), word(service).removeprefix("on_demand_"))
    words = [each for each in dict.fromkeys(said) if each in TIERS]
    if fields.get("inference_geo") == IN_THE_US:
        words.append(IN_THE_US)
    return " ".join(words)


def is_billed_search(item: Json) -> bool:
    """Of OpenAI's items. Opening a page, or looking within one, has no fee."""
    is_search = item.get("type") in ("web_search_call", "web_search")
    return is_search and obj(item, "action").get("type", "search") == "search"
