"""Whether two names can mean the same model, and so whether a run used the one it declares."""

import re
from functools import lru_cache
from typing import NamedTuple

from benchmark.studies.models import Run
from benchmark.transcripts.reading import Reading

SIZES = {"pro", "flash", "lite", "mini", "nano"}
# Each family, with its words for its tiers.
TIERS = {
    "claude": {"opus", "sonnet", "haiku", "fable", "mythos"},
    "gpt": SIZES | {"oss", "sol", "terra", "luna", "astra"},
    "mistral": {"large", "small"},  # Its `medium` may as well be an effort.
    **dict.fromkeys(("gemini", "gemma", "qwen", "deepseek", "glm", "kimi", "grok"), SIZES),
    **dict.fromkeys(("llama", "minimax", "devstral"), SIZES),
}
# GPT's full model has no word for its tier, so a name without these rules them out.
NEVER_IMPLIED = SIZES | {"oss"}
# These name a family only with a number after them.
NUMBERED = re.compile(r"\bo(?=[134]\b)|\bcomposer(?=-?\d)")
# A version leads the name, or follows its family or tier. Any other number is a size, a date, a
# program's version or a count of runs.
_NAMING = "|".join(sorted({*TIERS, *TIERS["claude"], "composer", "pro", "flash"}))
VERSION = re.compile(
    rf"(?:^|\bo|(?:{_NAMING})-?|deepseek-v|kimi-k|minimax-m)(\d)(?:-(\d)(?![\dbkm]))?(?![\dbkm])"
)
CURSORS_ORDER = re.compile(rf"claude((?:-\d)+)-({'|'.join(sorted(TIERS['claude']))})")
DATE = re.compile(r"[-@_ ]?20\d\d-?\d\d-?\d\d\b")
# Below this share of the main conversation's calls, another model is taken for a helper.
HELPER_SHARE = 0.2


class Name(NamedTuple):
    family: str
    tiers: frozenset[str]
    version: tuple[int, ...]


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Without provider, date, context size and punctuation, and with Claude's tier first."""
    name = DATE.sub("", re.sub(r"\[.*?\]", "", name.casefold().rpartition("/")[2]))
    return CURSORS_ORDER.sub(r"claude-\2\1", "-".join(re.findall(r"[^\W_]+", name)))


def recognise(name: str) -> Name | None:
    text = plain(name).replace("mini-swe", "")  # That is an agent, and no tier.
    words = set(re.findall(r"[a-z]+", text))
    families = words & TIERS.keys() | set(NUMBERED.findall(text))
    if claudes := words & TIERS["claude"]:
        families.add("claude")
    if len(families) != 1 or len(claudes) > 1:
        return None
    family, found = families.pop(), VERSION.search(text)
    version = tuple(int(part) for part in found.groups() if part) if found else ()
    return Name(family, frozenset(words & TIERS.get(family, SIZES)), version)


def disagree(declared: str, used: str) -> bool:
    """What the declared name leaves out can be anything: `Opus` and `Opus 4` fit Opus 4.7."""
    ours, theirs = recognise(declared), recognise(used)
    if ours is None or theirs is None:
        return False
    # A used `claude-opus-4` is 4.0, but a used `opus` is any version.
    version = (*theirs.version, 0)[: len(ours.version)] if theirs.version else ours.version
    others = ours.tiers ^ theirs.tiers
    return (
        ours.family != theirs.family
        or version != ours.version
        or bool(others and ours.tiers and theirs.tiers)
        or bool(ours.family in ("gpt", "o") and ours.version and others & NEVER_IMPLIED)
    )


def is_replaced(given: str, sent: str) -> bool:
    """Of a name that a program was given. One with no version, such as `opus`, is its to choose."""
    has_version = re.search(r"\d", plain(given)) and not given.startswith("auto")
    # That is Gemini's same model, at the address for agents with tools of their own.
    return bool(has_version) and plain(sent) not in (plain(given), f"{plain(given)}-customtools")


def declared_models(run: Run) -> list[str]:
    """The agent's setting first, as it is the more exact."""
    rows = run.levels.values_list("level__name", "factor__name", "factor__aliases")
    level = [name for name, factor, former in rows if "model" in map(str.lower, (factor, *former))]
    names = [run.agent_settings.get("model"), *level]
    return list(dict.fromkeys(name for name in names if name and isinstance(name, str)))


def contradicting(declared: str, reading: Reading) -> list[str]:
    """The models that did the work, where they cannot be the declared one."""
    if main := reading.main_models:
        others = [model for model in main if disagree(declared, model)]
        return others if sum(main[model] for model in others) > HELPER_SHARE * main.total() else []
    files = [file for file in reading.files if not file.subagent]
    models = sorted({file.named_model for file in files} - {""}) or Reading(files).models
    return models if all(disagree(declared, model) for model in models) else []
