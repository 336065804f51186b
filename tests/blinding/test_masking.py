import pytest
from hypothesis import given
from hypothesis import strategies as st

from grading.blinding.masking import HIDDEN, Masker, masker_for
from tests.support.factories import make_run

TERMS = ["Zephyr 4.7", "zephyr_4.7_xhigh_run_2", "xHigh", "High", "None", "Playwright", "7", "o3"]
masker = Masker(TERMS)


@pytest.mark.parametrize(
    "name",
    [
        "Zephyr 4.7",
        "zephyr_4.7",
        "ZEPHYR-4-7",
        "Zephyr47",
        "retroZephyr47",
        "retro-board-zephyr-4-7-high",
        "Zephyr 4.7 High",
        "High Zephyr 4.7",
        "Claude Opus 4.6",
        "myclaudeapp",
        "x-high",
        "o3",
    ],
)
def test_any_spelling_of_a_term_leaves_the_same_one_replacement(name):
    assert masker.mask(f"> {name}@1.0.0 start") == f"> {HIDDEN}@1.0.0 start"


@pytest.mark.parametrize(
    "line",
    [
        "3 high severity vulnerabilities",
        "Volume: None",
        "An octopus and a corpus, 7 of each",
        "Listening on port 3000 (version 4.7)",
    ],
)
def test_ordinary_words_stay_even_where_they_are_levels(line):
    assert masker.mask(line) == line


def test_only_the_telling_part_of_a_path_is_hidden():
    line = "at /srv/zephyr_4.7_xhigh_run_2/server.js:12"
    assert masker.mask(line) == f"at /srv/{HIDDEN}/server.js:12"


def test_names_in_other_scripts_are_hidden():
    assert Masker(["Модель Альфа"]).mask("это модель-АЛЬФА!") == f"это {HIDDEN}!"


def test_one_list_serves_the_whole_study(study):
    make_run(study, "quokka-1", {"model": "Wombat"})
    make_run(study, "numbat-1", {"model": "Bilby"})
    assert masker_for(study).mask("wombat; bilby; numbat_1") == f"{HIDDEN}; {HIDDEN}; {HIDDEN}"


@given(st.text(max_size=30), st.text(" _-./", max_size=3), st.text(max_size=30))
def test_a_term_never_survives_whatever_surrounds_it(before, separator, after):
    masked = masker.mask(f"{before} zephyr{separator}4.7 {after}")
    assert "zephyr" not in masked
    assert HIDDEN in masked
