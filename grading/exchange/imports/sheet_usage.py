"""Usage as pasted from Claude Code's terminal into a score sheet."""

import re
from functools import reduce
from operator import add

from benchmark.studies.spend import Spend
from grading.exchange import numbers

BLOCK_START = re.compile(r"total cost\**:\**", re.IGNORECASE)
# With fewer than two decimals and nothing after it, the figure was cut short.
COST = re.compile(r"[ \t]*\$ ?(\d[\d,]*\.\d\d+|\d+,\d\d\b(?!,)|\d+(?:\.\d)?(?=\s))")
MODELS = re.compile(r"usage by model:\s*((?:.*\S.*\n?)*)", re.IGNORECASE)
MODEL_LINE = re.compile(r"^[ \t]*[a-z][\w.:/@\[\]-]*:(?=[ \t]+\d|[ \t]*$)", re.MULTILINE)
KINDS = ("input", "output", r"cache\s+read", r"cache\s+write")


def usage_blocks(text: str) -> list[Spend]:
    return [_block(block) for block in BLOCK_START.split(text)[1:]]


def _block(text: str) -> Spend:
    cost = COST.match(text)
    models = MODELS.search(text)
    lines = MODEL_LINE.split(models[1])[1:] if models else []
    # A figure missing from any model's line leaves the sum unknown.
    spends = [Spend.of([None, *(_count(line, kind) for kind in KINDS)], "") for line in lines]
    tokens = reduce(add, spends) if spends else Spend()
    return Spend(
        _number(cost[1]) if cost else None,
        tokens.input_tokens,
        tokens.output_tokens,
        tokens.cache_read_tokens,
        tokens.cache_write_tokens,
    )


def _count(line: str, kind: str) -> int | None:
    found = re.search(rf"(?<![\d.,])(\d[\d.,]*[kmb]?)\s+{kind}\b", line, re.IGNORECASE)
    value = _number(found[1]) if found else None
    return None if value is None else round(value)


def _number(text: str) -> float | None:
    try:
        return numbers.parse(text, decimal_mark=".")
    except ValueError:
        return None
