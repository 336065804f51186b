import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark.inputs import BadInput
from benchmark.studies.name_patterns import level_in, parse, suggestions


def test_a_pattern_finds_text_takes_a_part_or_names_the_level():
    name = "opus_4.7_xhigh_run_2"
    expected = {
        "XHIGH": "XHIGH",
        "_xhigh_": "xhigh",
        "_high_": "",
        "low\n\nhigh -> High\nxhigh": "High",
        "{level}_": "opus",
        "opus_{version}_ → Opus {version}": "Opus 4.7",
        "_*_{level}_": "xhigh",
        "run_{level}": "2",
        "run_{level}_": "2",
        "run_2{level}": "",
        "run*opus -> Wrong order": "",
        "4x7": "",
        "(a+)+$": "",
    }
    assert {pattern: level_in(name, parse(pattern)) for pattern in expected} == expected
    # A matcher that backtracks would never finish this.
    assert level_in("a" * 200, parse("a*" * 90 + "b -> Never")) == ""


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("a\n\n{a}_{b}", "Line 3: only one part"),
        ("{level", "a brace stands alone"),
        ("a ->", "then a level"),
        ("*", "nothing gives the level"),
        ("a -> {level}", "nothing gives the level"),
        ("a" * 201, "longer than 200"),
        ("a\n" * 31, "the most is 30"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(text, cure):
    with pytest.raises(BadInput, match=cure):
        parse(text)


@given(st.text("aB.*", min_size=1, max_size=6), st.text("abA.", max_size=8))
def test_stars_match_as_a_regular_expression_would(pattern, name):
    oracle = re.search(".*".join(map(re.escape, f"{pattern}a".split("*"))), name, re.I)
    assert level_in(name, parse(f"{pattern}a -> yes")) == ("yes" if oracle else "")


def test_the_parts_that_vary_are_suggested():
    names = [f"app-{model}-{number}" for number, model in enumerate(["big", "big", "small"])]
    assert suggestions(names) == [("-{level}-", ["big", "small"])]
    assert suggestions([]) == []
