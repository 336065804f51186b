"""The published study's figures, from its own score sheets."""

import io
import re

import pytest
from django.core.management import call_command
from django.utils.html import strip_tags

from tests.support.factories import make_person

OPUS = ["--where", "model=Opus 4.7"]
URL = "/studies/retro/report/"
POOLED = ["model=Opus 4.7", "prompt=None", "prompt=Full"]
PLAIN = ["model=Opus 4.7", "prompt=None"]
# A section, its options, and how some rows of its tables begin. "…" stands for any cells.
SHOWN = [
    ("", "effort", POOLED, [], ["High 18 5/18 … 16 0.89 41.00", "xHigh 18 16/18 … 3 0.17 41.83"]),
    ("", "effort", POOLED, ["1"], ["High 18 10/18", "xHigh 18 16/18"]),
    (
        "cost/",
        "effort,tool",
        PLAIN,
        [],
        [
            *("High None 6 $3.06", "High Playwright 6 $4.35"),
            *("xHigh None 6 $3.34", "xHigh Playwright 6 $5.59"),
            *("High None 6 45,965 2,300,000", "High Playwright 6 41,908 5,350,000"),
        ],
    ),
    (
        "failures/",
        "tool",
        ["model=Opus 4.6", "agent=Claude Code", "prompt=None"],
        [],
        ["None 7 6/7 1/7", "Playwright 7 6/7 3/7"],
    ),
    (
        "",
        "prompt",
        ["model=Opus 4.7", "effort=xHigh", "tool=None"],
        [],
        ["None 6 6/6", "Abridged 6 1/6", "Full 6 4/6"],
    ),
    (
        "",
        "prompt",
        [],
        [],
        ["Full 22 4.55 4.64 4.55 4.55 4.55", "None 50 3.00 3.04 2.98 3.00 3.00"],
    ),
]


@pytest.fixture
def real_study(db, real_study_folder):
    options = ["--study", "retro", "--rubric", "retro-board"]
    options += ["--factors", real_study_folder / "factors.csv"]
    options += ["--ratings", real_study_folder / "aesthetic_facet_ratings.csv"]
    call_command("import", real_study_folder, *options, stdout=io.StringIO(), stderr=io.StringIO())


def test_the_command_and_the_page_state_the_main_figures(real_study, report, client_of):
    [group] = report()["groups"]
    assert (group["runs"], group["first_try_failures"], group["runs_with_cost"]) == (90, 100, 85)
    assert group["layers"]["environment"]["first_try_failures"] == 55
    assert group["criteria"]["2"]["first_try"] == 90 - 40

    client = client_of(make_person("owner", is_owner=True))
    pages = "".join(client.get(f"{URL}{section}").text for section in ("", "failures/"))
    for output in (pages, *(report(format=each) for each in ("text", "markdown", "html"))):
        assert "31 of 90 runs were first-try perfect" in output
        assert "The environment layer has 55 of 100 first-try failures" in output
        assert "criterion 2 (Container builds and runs) fails in 40 runs" in output

    for section, by, where, without, expected in SHOWN:
        query = {"by": by.split(","), "where": where, "without": without}
        page = client.get(f"{URL}{section}", query).text
        options = [f"--by={by}", *(f"--where={each}" for each in where)]
        text = report(*options, *(f"--without={each}" for each in without), format="text")
        rows = (
            strip_tags(row.replace("<t", " <t")) for row in re.findall("<tr.*?</tr>", page, re.S)
        )
        for lines in (list(rows), text.splitlines()):
            lines = [" ".join(line.split()) for line in lines]
            for row in expected:
                pattern = re.escape(row).replace(r"\ …", ".*")
                assert any(re.match(pattern, line) for line in lines), row

    groups = report("--by", "prompt")["groups"]
    holistic = {each["levels"]["prompt"]: each["ratings"]["holistic"]["mean"] for each in groups}
    assert (holistic["Full"], holistic["None"]) == pytest.approx((4.55, 3.0), abs=0.005)


def test_the_figures_per_configuration_come_out(real_study, report):
    def groups(by, *options):
        found = report("--by", by, *options)["groups"]
        return {" ".join(map(str, group["levels"].values())): group for group in found}

    def figures(group, *names):
        return pytest.approx([group[name] for name in names], abs=0.005)

    names = ["first_try_perfect", "runs", "mean_score", "corrections"]
    effort = groups("effort", *OPUS, "--where", "prompt=None,Full")
    assert figures(effort["High"], *names) == [5, 18, 41.0, 16]
    assert figures(effort["xHigh"], *names) == [16, 18, 41.83, 3]

    effort = groups("effort", *OPUS, "--where", "prompt=None,Full", "--without", "1")
    assert [effort[level]["first_try_perfect"] for level in ("High", "xHigh")] == [10, 16]

    cells = groups("effort,tool,prompt", *OPUS)
    cost = {cell: group["median_cost"] for cell, group in cells.items()}
    plain = ["High None None", "High Playwright None", "xHigh None None", "xHigh Playwright None"]
    assert [cost[cell] for cell in plain] == pytest.approx([3.06, 4.345, 3.335, 5.59])
    assert [round(cells[cell]["median_output_tokens"]) for cell in plain[:2]] == [45_965, 41_908]
    reads = [cells[cell]["median_cache_read_tokens"] / 1e6 for cell in plain[:2]]
    assert reads == pytest.approx([2.30, 5.35], abs=0.005)
    rest = ["None None", "Playwright None", "None Full"]
    assert [round(cost[f"xHigh {x}"] / cost[f"High {x}"], 2) for x in rest] == [1.09, 1.29, 1.21]
    prompts = [cells[f"xHigh None {prompt}"] for prompt in ("None", "Abridged", "Full")]
    assert [(each["first_try_perfect"], each["runs"]) for each in prompts] == [
        (6, 6),
        (1, 6),
        (4, 6),
    ]

    older = ["model=Opus 4.6", "agent=Claude Code", "prompt=None"]
    tool = groups("tool", *(f"--where={each}" for each in older))
    assert [
        (tool[level]["layers"]["interface"]["runs_affected"], tool[level]["runs"])
        for level in ("None", "Playwright")
    ] == [(1, 7), (3, 7)]
