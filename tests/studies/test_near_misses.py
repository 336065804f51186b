import pytest

from benchmark.studies.actions import LevelBook
from benchmark.studies.near_misses import near_misses
from grading.blinding.terms import terms_of
from tests.support.factories import make_run


@pytest.mark.parametrize(
    "pair",
    [
        ("Claude Code", "Claude Coe"),
        ("Opus 4.7", "Claude Opus 4.7"),
        ("anthropic/claude-opus-4-7", "Opus 4.7"),
        ("GPT-OSS 120B", "GPT-OSS_120B"),
        ("xHigh", "x-high"),
        ("High", "Hihg"),
        ("Playwright", "Playwrigh"),
        ("Sonnet 4.6", "Sonnat 4.6"),
    ],
)
def test_one_level_written_two_ways_is_pointed_out(pair):
    assert near_misses(pair) == [pair]
    assert near_misses(["Other", *pair[::-1]]) == [pair[::-1]]


def test_levels_that_only_look_alike_are_left_alone():
    names = (
        "Opus 4.6, Opus 4.7, opus  4.7, Opus 47, High, xHigh, xxHigh, Very High, Gemini 3.1 Pro, "
        "Gemini 3.1 Pro low, Gemini 3.1 Flash, gpt-4, gpt-4o, gpt-4o-mini, Prompt A, Prompt B, "
        "promptC, promptD, Next, Nuxt, React, Preact, C, C++, C#, 1, -1, .1, 1.5, 15, Max, Min, "
        "Playwright 1.5, No Playwright 1.5, 高强度模式, 高温度模式"
    )
    assert near_misses(names.split(", ")) == []


def test_former_names_lead_to_the_present_ones_and_stay_masked(study):
    level = make_run(study, "first", {"engine": "Falcon 9"}).levels.get().level
    level.aliases, level.factor.aliases = ["Kestrel 2"], ["model"]
    level.save()
    level.factor.save()

    assert make_run(study, "second", {"model": "kestrel2"}).levels.get().level == level
    book = LevelBook(study)
    assert book.present_names("model", "KESTREL 2") == ("engine", "Falcon 9")
    assert book.present_names("tool", " New  one") == ("tool", "New one")
    assert {"Kestrel 2", "Kestrel", "Falcon"} <= {term.text for term in terms_of(study.pk)}
