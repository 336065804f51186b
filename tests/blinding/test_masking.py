import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark.sandbox.diagnose import diagnosis
from benchmark.sandbox.diagnose.logfile import CUT, LONGEST_LINE, clean, whole_lines
from benchmark.sandbox.limits import LIMITS
from benchmark.sandbox.runtimes.base import Ending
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


@pytest.mark.parametrize(
    "line",
    [
        "**Effort Mode:** {}",
        "reasoning_effort={}",
        '{{"reasoningEffort": "{}"}}',
        '{{\\"effort\\":\\"{}\\"}}',
        "| Effort      | {} |",
        "run --effort {} now",
        "Effort \u2014 {}",
        "Thinking was set to {}.",
        "Built at {} reasoning effort",
        "board-effort-{}@1.0.0",
    ],
)
def test_an_ordinary_level_goes_where_it_stands_for_its_factor(study, line):
    for level in ("High", "xHigh", "2"):
        make_run(study, level + "-run", {"Effort Mode": level})
    masked = {masker_for(study).mask(line.format(each)) for each in ("High", "xHigh", "2")}
    assert len(masked) == 1
    assert HIDDEN in masked.pop()
    assert masker_for(study).mask("A best effort. High scores") == "A best effort. High scores"


@pytest.mark.parametrize(
    "name",
    [
        *("Lovable", "Cursor", "OpenCode", "Cline", "Replit Agent", "Kiro", "GLM", "Claude Code"),
        *("GitHub Copilot CLI", "Gemini 2.5 Pro", "Roo Code", "bolt.new", "Amazon Q", "v0"),
        *("mini-swe-agent", "SWE-agent", "cursor-agent", "Cursor CLI", "Aider", "minisweagent"),
    ],
)
def test_a_builder_or_agent_is_hidden_whole(name):
    assert masker.mask(f"Written by {name}.") == f"Written by {HIDDEN}."


@pytest.mark.parametrize(
    "line",
    ["cursor: pointer", "Pages with Cursor pagination", "## Cursor", "a decline in open code"],
)
def test_a_word_that_is_also_a_products_name_stays(line):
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


@pytest.mark.parametrize(
    "name",
    [
        "Zeph\x1b[1;32myr\x1b[0m 4.7",
        "Zeph\x9b32myr 4.7",
        "Z\bZe\bephyr 4.7",
        "Cl\u200baude",
        "Zephyr%204.7",
        "Zephyr\\u001b[32m 4.7",
        "Zephyr\n4.7",
        "Deep Seek",
    ],
)
def test_codes_and_escapes_inside_a_name_do_not_save_it(name):
    assert masker.mask(f"> {name} <") == f"> {HIDDEN} <"


def test_a_backslash_before_a_name_is_read_both_ways():
    masked = Masker(["Nova 2", "Zephyr"]).mask(r'C:\nova-2\app {"log": "a\nzephyr"}')
    assert masked == rf'C:\{HIDDEN}\app {{"log": "a\{HIDDEN}"}}'


def test_two_words_that_happen_to_spell_a_short_name_stay():
    assert masker.mask("Run npm run dev in the client") == "Run npm run dev in the client"


def as_a_grader_reads(printed, chunk_size):
    data = printed.encode()
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    return "\n".join(masker.mask(clean(line)) for lines in whole_lines(chunks) for line in lines)


@pytest.mark.parametrize("chunk_size", [1, 2, 7])
def test_a_name_is_hidden_wherever_the_chunks_of_a_log_end(chunk_size):
    printed = "10%\r> Zeph\x1b[1myr 4.7\x1b[0m ready\r\nxHigh"
    assert as_a_grader_reads(printed, chunk_size) == f"> {HIDDEN} ready\n{HIDDEN}"


@pytest.mark.parametrize(
    ("filler", "limit"),
    [(".", LONGEST_LINE), ("!", LONGEST_LINE), ("\x1b[0m", 8 * LONGEST_LINE)],
    ids=["one long word", "many words", "colours that take no room"],
)
def test_no_cut_of_a_long_line_leaves_part_of_a_name(filler, limit):
    name = "Zephyr\x1b[1;3m 4.7 and more"
    for kept in range(3, 17):
        before = (filler * ((limit - kept) // len(filler))).ljust(limit - kept, "!")
        read = as_a_grader_reads(f"{before}{name * 3}\n", 5000)
        assert read.endswith(CUT)
        assert "Zep" not in read, kept


def test_the_end_of_a_long_progress_bar_is_kept():
    assert as_a_grader_reads("working\r" * 9000 + "Zephyr 4.7 done\r\n", 4096) == f"{HIDDEN} done"


def test_no_diagnosis_quotes_part_of_a_name():
    ending, about = Ending(code=1), (LIMITS, "The app", "before it answered")
    failures = [diagnosis.of_ending(ending, ['npm error Missing script: "zephyr_4.7"'], *about)]
    for kept in range(3, 10):
        failures += [
            diagnosis.of_build([], f"[2/3] RUN {'!' * (196 - kept)}Zephyr 4.7 and more"),
            diagnosis.of_build([f"Cannot find module '{'/' * (120 - kept)}Zephyr 4.7/a.js'"]),
            diagnosis.of_build([f"No such built-in module: {'/' * (60 - kept)}zephyr_4.7"]),
        ]
    for failure in failures:
        assert "zep" not in masker.mask(failure.diagnosis).lower()
    assert masker.mask(failures[0].diagnosis).endswith(f"no script named {HIDDEN}.")


@given(st.lists(st.sampled_from(["Zephyr", "4.7", "x", "High", "claude", "_", " ", "\n", "%20"])))
def test_the_quick_search_finds_exactly_the_lines_that_masking_changes(pieces):
    text = "".join(pieces)
    changed = [n for n, line in enumerate(text.split("\n"), 1) if masker.mask(line) != line]
    assert [number for number, *_ in masker.lines_with_terms(text)] == changed
