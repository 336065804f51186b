"""Every comparison in the published study's README, from its own score sheets."""

import io
from urllib.parse import urlencode

import pytest
from django.core.management import call_command

EFFORT = ["effort", "High", "xHigh", "model=Opus 4.7", "prompt=None,Full"]
TOOL = ["tool", "None", "Playwright", "prompt=None"]
PROMPT = ["model=Opus 4.7", "effort=xHigh", "tool=None"]

# The factor, its levels and the filters; what to leave out; what both the page and the text say.
FIGURES = [
    (
        EFFORT,
        [],
        [
            "xHigh did better than High: 16/18 against 5/18 runs were first-try perfect, +61 points"
            " (95%: +29 to +78; p = 0.000167)",
            "rests on criterion 1 (Installs and starts locally): without it, 16/18 against 10/18",
            "Fisher's p = 0.000491",
            "3 strata",
            "Mean score 36 41.00 41.83",
            "0.89 (16 in all) 0.17 (3 in all)",
            "$3.06 $3.34 +9%",
            "$4.35 $5.59 +29%",
            "$4.28 $5.17 +21%",
        ],
    ),
    (EFFORT, ["1"], ["16/18 against 10/18 runs", "Fisher's p = 0.0599"]),
    ([*TOOL, "model=Opus 4.7"], [], ["$3.06 $4.35 +42%", "$3.34 $5.59 +68%"]),
    (
        [*TOOL, "model=Opus 4.7", "effort=High"],
        [],
        ["a run cost 42% more", "45,965 41,908", "2,300,000 5,350,000"],
    ),
    ([*TOOL, "model=Opus 4.6", "agent=Claude Code"], [], ["interface layer 4 1/7 3/7"]),
    (["prompt", "None", "Abridged", *PROMPT], [], ["1/6 against 6/6"]),
    (["prompt", "None", "Full", *PROMPT], [], ["No difference found", "4/6 against 6/6"]),
    (["prompt", "None", "Full"], [], ["Overall look, mean rating 72 3.00 4.55"]),
    (["agent", "Claude Code", "Antigravity"], [], ["agent is confounded with tool."]),
]


def test_the_page_and_the_command_give_every_comparison(real_study_folder, compare, read):
    options = ["--study", "retro", "--rubric", "retro-board"]
    options += ["--factors", real_study_folder / "factors.csv"]
    options += ["--ratings", real_study_folder / "aesthetic_facet_ratings.csv"]
    call_command("import", real_study_folder, *options, stdout=io.StringIO(), stderr=io.StringIO())

    def run(asked, without=(), **options):
        filters = [f"--where={each}" for each in asked[3:]] + [f"--without={k}" for k in without]
        return compare(*asked[:3], *filters, **options)

    for asked, without, phrases in FIGURES:
        query = [*zip(("factor", "a", "b"), asked, strict=False)]
        for name, _, levels in (each.partition("=") for each in asked[3:]):
            query += [("where", f"{name}={level}") for level in levels.split(",")]
        page = read(urlencode(query + [("without", key) for key in without]))
        text = " ".join(run(asked, without, format="text").split())
        assert [each for each in phrases if each not in page or each not in text] == []

    found = run(EFFORT)
    perfect = found["first_try_perfect"]
    assert (found["strata"], found["left_out"], found["confounded_with"]) == (3, 0, [])
    assert [found[side]["first_try_perfect"] for side in "ab"] == [5, 16]
    assert [round(each, 3) for each in (perfect["difference"], *perfect["ci"])] == [
        0.611,
        0.294,
        0.784,
    ]
    assert [round(perfect[name], 6) for name in ("p", "p_fisher")] == [0.000167, 0.000491]
    assert perfect["rests_on"]["p"] == run(EFFORT, ["1"])["first_try_perfect"]["p"]
    cost = run([*TOOL, "model=Opus 4.7", "effort=High"])["median_cost"]
    assert (cost["a"], cost["b"], cost["ratio"]) == pytest.approx((3.06, 4.345, 4.345 / 3.06))
    assert cost["ci"][0] < cost["ratio"] < cost["ci"][1]

    overview = read()
    assert "The first-try rate differs by effort." in overview
    assert "effort High xHigh xHigh did better; rests on criterion 1 48 6/24 17/24 4" in overview
