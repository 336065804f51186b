"""What the columns of a table of findings mean, and the words that harnesses have for them."""

import re
from functools import lru_cache

from benchmark.probes.models import Result
from grading.exchange.imports import finding, grade_columns
from grading.exchange.imports.mapping import Columns, Meaning, chosen_for, heading_key, mostly
from grading.exchange.imports.marks import Names
from grading.exchange.imports.parsed import ParsedImport
from grading.exchange.tables import Table

CRITERION = Meaning("criterion", "Criterion", "criterion_key criterion_id criteria")
MEANINGS = (
    Meaning("run", "Run", finding.RUN_HEADINGS),
    Meaning("task", "Task"),
    Meaning("factor", "Factor, to find the run by", many=True),
    Meaning("revision", "Revision's number", "revision_number"),
    Meaning("grading", "Grading that made the revision"),
    Meaning("probe", "Probe's name", "probe_name"),
    CRITERION,
    Meaning("finding", "Finding"),
    Meaning(
        "why",
        "Why",
        "reason message detail details explanation note notes comment error error_message",
        many=True,
    ),
    Meaning("mode", "Launch mode"),
    Meaning("probe_kind", "Probe's kind"),
)
DOUBTFUL_FINDINGS = "result outcome status verdict passed pass success ok works state"
# Of an exported table: about the probe's work as a whole, and known only where it was done.
DERIVED = ("model_labelled", "probe_version", "status", "seconds", "cost", "reworded")
# Either shows a table of marks. A judge or a tester may be a program.
OF_PEOPLE = {"grader", "grader_name", "rater", "reviewer", "annotator", "graded_by", "mark"}
WORDS = {
    Result.WORKS: r"work(s|ed|ing)?|pass(ed|es|ing)?|true|wahr|vrai|ok(ay)?|y(es)?|met|expected"
    r"|success(ful)?|succeeded|green|[✓✔✅☑]",
    Result.FAILS: r"fail(s|ed|ing|ure)?|false|falsch|faux|no?|(not|un)met|notok|unexpected|red"
    r"|[✗✘❌✖]",
    # The harness never got an answer, which is no fault of the app's.
    Result.UNKNOWN: r"unknown|err(or(ed|s)?)?|exception|crash(ed)?|skip(ped)?|timed?out|flaky"
    r"|interrupted|aborted|cancell?ed|blocked|pending|todo|inconclusive|untested"
    r"|not(run|tested|tried)|na|\?",
}
DIGITS = {"1": Result.WORKS, "0": Result.FAILS}


@lru_cache(maxsize=256)
def result_from(text: str, *, digits: bool = True) -> str | None:
    if number := re.fullmatch(r"([01])([.,]0+)?", text):
        return DIGITS[number[1]].value if digits else None
    letters = re.sub(r"[\W_]", "", text[:40].lower()) or text.rstrip("\ufe0f")
    return next((each.value for each, form in WORDS.items() if re.fullmatch(form, letters)), None)


def is_of_findings(table: Table, parsed: ParsedImport) -> bool:
    """For a table that was given without saying what it is."""
    keys = set(map(heading_key, table.headings))
    if chosen_for("runs", parsed) or keys & OF_PEOPLE:
        return False
    names_criteria = keys.intersection([*CRITERION.names, *grade_columns.DOUBTFUL_CRITERIA.split()])
    has_result = keys.intersection(DOUBTFUL_FINDINGS.split())
    return bool(names_criteria and ("finding" in keys or ("probe" in keys and has_result)))


def of_findings(table: Table, names: dict[str, Names], parsed: ParsedImport) -> Columns:
    columns = Columns("findings", table, MEANINGS, parsed)
    columns.take_ours(*(each.name for each in MEANINGS if each.name not in ("factor", "mode")))
    columns.take_named("run", "revision", "probe", "criterion")
    if columns.one("criterion") is None:
        grade_columns.take_doubtful_criterion(columns, names.values())
    named = columns.named(DOUBTFUL_FINDINGS)
    columns.take("finding", [at for at in named if mostly(columns.sample(at), result_from)] + named)
    modes = {"container", "dev"}  # A harness's own `mode` is something else, such as headless.
    named = columns.named("mode")
    columns.take("mode", (at for at in named if {*map(str.lower, columns.sample(at))} <= modes))
    if not columns.all("why"):
        columns.take_named("why")
    grade_columns.take_doubtful_run(columns, parsed)
    missing = grade_columns.no_run(columns) + [
        f"there is no '{name}' column. Add one"
        for name in ("criterion", "finding")
        if columns.one(name) is None
    ]
    if _holds_marks(columns):
        missing = [
            "these are marks that people gave, and a mark is no finding. Give the table as the "
            "grades (--grades)"
        ]
    columns.settle(missing)
    return columns


def _holds_marks(columns: Columns) -> bool:
    """Unless a column is called `finding`, or the lead has said which it is."""
    at = columns.one("finding")
    if at is not None and (at in columns.chosen or columns.keys[at] == "finding"):
        return False
    return bool(OF_PEOPLE.intersection(columns.keys))
