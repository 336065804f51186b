"""Whether two names can mean the same model, and so whether a run used the one it declares."""

import re
from functools import lru_cache
from typing import NamedTuple

from benchmark.studies.models import Run
from benchmark.transcripts.reading import Reading

CLAUDE_TIERS = {"opus", "sonnet", "haiku"}
TIERS = CLAUDE_TIERS | {"pro", "flash", "lite", "mini", "nano"}
FAMILIES = {"claude", "gpt", "gemini", "qwen", "deepseek", "glm", "kimi", "grok", "llama"}
DATE = re.compile(r"[-@_ ]?20\d\d-?\d\d-?\d\d\b")
# Below this share of the main conversation's calls, another model is taken for a helper.
HELPER_SHARE = 0.2


class Name(NamedTuple):
    family: str
    tiers: frozenset[str]
    version: tuple[int, ...]


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Without provider, date, context size and punctuation."""
    name = DATE.sub("", re.sub(r"\[.*?\]", "", name.casefold().rpartition("/")[2]))
    return "-".join(re.findall(r"[^\W_]+", name))


def recognise(name: str) -> Name | None:
    text = plain(name)
    words = set(re.findall(r"[a-z]+", text))
    families = words & FAMILIES | ({"claude"} if words & CLAUDE_TIERS else set())
    if len(families) != 1 or len(words & CLAUDE_TIERS) > 1:
        return None
    # The first number, and one digit after it: what follows is a size, a date or a revision.
    found = re.search(r"(?<!\d)(?<!-v)(\d)(?:-(\d)(?![\dbkm]))?(?![\dbkm])", text)
    version = tuple(int(part) for part in found.groups() if part) if found else ()
    return Name(families.pop(), frozenset(words & TIERS), version)


def disagree(declared: str, used: str) -> bool:
    """What the declared name leaves out can be anything: `Opus` and `Opus 4` fit Opus 4.7."""
    ours, theirs = recognise(declared), recognise(used)
    if ours is None or theirs is None:
        return False
    # A used `claude-opus-4` is 4.0, but a used `opus` is any version.
    version = (*theirs.version, 0)[: len(ours.version)] if theirs.version else ours.version
    # GPT's full model has no word for its tier.
    tiers_named = ours.version if ours.family == "gpt" else ours.tiers and theirs.tiers
    return (
        ours.family != theirs.family
        or version != ours.version
        or bool(tiers_named and ours.tiers != theirs.tiers)
    )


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
