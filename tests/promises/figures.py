"""A study's figures, in a form that later versions can be held to."""

import json

import pytest

from tests.support.whole_study import results_of


def figures_of(study):
    """Every value by its place. The codebook and the commands' sentences may be reworded."""
    found = {}
    for name, result in results_of(study).items():
        if isinstance(name, str):
            found |= {at: each for at, each in _values(name, result) if " " not in str(each)}
        elif name[0] != "codebook":
            table = "blinded " * name[1] + name[0]
            found |= {table: len(result), **dict(_values(table, list(map(json.loads, result))))}
    return found


def _values(place, node):
    if isinstance(node, dict | list):
        for key, each in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _values(f"{place}.{key}", each)
    else:
        yield place, node


def differences(then, now):
    return {
        place: (value, now.get(place, "missing"))
        for place, value in then.items()
        if now.get(place, "missing") != pytest.approx(value)
    }
