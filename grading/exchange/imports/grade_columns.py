"""What the columns of a table of marks or of ratings mean."""

import re
from collections.abc import Iterable

from benchmark.wording import some
from grading.exchange import as_delivered
from grading.exchange.imports import finding, marks
from grading.exchange.imports.mapping import Columns, Meaning, mostly
from grading.exchange.imports.marks import Names
from grading.exchange.imports.parsed import ParsedImport
from grading.exchange.imports.run_tables import FLAGS
from grading.exchange.tables import Table

GRADING_FLAGS = ("primary", "blind", "first_delivery_only")
MARK_FLAGS = ("worked_in_the_end", "regression")
WHOSE = (
    Meaning("run", "Run", finding.RUN_HEADINGS),
    Meaning("task", "Task"),
    Meaning("factor", "Factor, to find the run by", many=True),
    Meaning(
        "grader",
        "Grader",
        "grader_name rater reviewer annotator evaluator judge assessor marker tester labeler "
        "labeller graded_by rated_by reviewed_by grader_id rater_id reviewer_id annotator_id "
        "rater_name reviewer_name annotator_name your_name",
    ),
    Meaning("grading", "Grading's id"),
)
# People too, but only where no surer column says who graded.
DOUBTFUL_GRADERS = "user username email email_address respondent"
EXTRAS = (
    Meaning("reason", "Reason"),
    Meaning("blocked_by", "Blocked by"),
    Meaning("mode", "Launch mode"),
    Meaning("kind", "Kind of grading"),
    *(Meaning(name, name.replace("_", " ").capitalize()) for name in GRADING_FLAGS + MARK_FLAGS),
)
ASSISTANCE = (
    Meaning("findings", "Findings shown or withheld"),
    Meaning("assisted", "A finding was on show"),
    Meaning("finding_shown", "The finding on show"),
    Meaning("as_delivered", "What was seen before any correction"),
)
NOTE_HEADINGS = "notes comment comments remark remarks feedback explanation rationale justification"
OF_MARKS = (
    *WHOSE,
    Meaning("criterion", "Criterion", "criterion_key criterion_id criteria"),
    Meaning("outcome", "Outcome", "mark"),
    Meaning("points", "Outcome's points"),
    Meaning("note", "Note", NOTE_HEADINGS, many=True),
    Meaning("marks", "Marks of the criterion that it names", many=True),
    Meaning("criterion_notes", "Notes on the criterion that it names", many=True),
    *EXTRAS,
    *ASSISTANCE,
)
OF_RATINGS = (
    *WHOSE,
    Meaning("rating", "Rating's name", "scale"),
    Meaning("value", "Value"),
    Meaning("values", "Values of the rating that it names", many=True),
)
DOUBTFUL_CRITERIA = (
    "test_case test_case_id test test_id case case_id check check_id requirement requirement_id "
    "item question feature"
)
DOUBTFUL_OUTCOMES = (
    "result verdict grade status judgement judgment label answer passed rating value"
)
# Exported columns that follow from the study or the marks, and a wide table's sums.
DERIVED = ("task", "layer", "weight", "retired", "primary", "blind", "total", "total_score")
FINDINGS_AS_MARKS = (
    "these are a probe's findings, and a finding is never a mark. Give the table as the findings "
    "(--findings)"
)
NOTE_WORD = re.compile(
    r"^(notes?|comments?|remarks?)\b[ _:]*(on |for )?|[ _]\W*(note|comment|remark)s?\W*$", re.I
)


def noted_criterion(heading: str) -> str:
    """`Starts` of `Starts (note)` or `Comments [Starts]`. Blank if it is no such heading."""
    bare = NOTE_WORD.sub("", heading.replace("_", " "), count=1)
    return bare.strip(" []-:") if len(bare) < len(heading) else ""


def of_marks(table: Table, names: dict[str, Names], parsed: ParsedImport) -> Columns:
    columns = Columns("grades", table, OF_MARKS, parsed)
    _take_sure(columns)
    columns.take_ours("criterion")
    columns.take_named("criterion")
    if columns.one("criterion") is None and columns.one("marks") is None:
        take_doubtful_criterion(columns, names.values())
    is_long = columns.one("criterion") is not None
    if is_long:
        columns.take_ours("outcome", "points", *(each.name for each in EXTRAS))
        _take_assistance(columns)
        columns.take_named("outcome", "note")
        if columns.one("points") is None:
            columns.take("outcome", columns.named("score"))
    else:
        titled = {at: table.headings[at] for at in columns.open}
        exact = [at for at in titled if any(n.has(titled[at]) for n in names.values())]
        columns.take("marks", exact)
        noted = {at: noted_criterion(heading) for at, heading in titled.items()}
        columns.take("criterion_notes", _known(noted, names.values()))
        columns.take("marks", _known(titled, names.values()))
        columns.take_named("note")
    _take_doubtful(columns, parsed)
    missing = no_run(columns)
    if is_long and columns.one("outcome") is None and columns.one("points") is None:
        columns.take("outcome", _outcomes(columns, parsed))
        if columns.one("outcome") is None:
            missing.append("there is no 'outcome' column. Add one")
    elif not is_long and names and columns.one("marks") is None:
        missing.append(_neither("criterion", names.values()))
    may_be_a_probes = columns.one("grader") is None and columns.named("probe")
    columns.settle([FINDINGS_AS_MARKS] if _holds_findings(columns) else missing)
    if may_be_a_probes:
        parsed.warnings.append(
            f"{table.source}: it has a 'probe' column and no grader, and is read as marks that "
            "people gave. A probe's findings belong under the findings (--findings)."
        )
    return columns


def _take_assistance(columns: Columns) -> None:
    """A team's own table may have `findings` or `assisted` for what a grader wrote."""
    columns.take_ours("finding_shown")
    ours = {"findings": {"shown", "withheld"}, "assisted": {*FLAGS}}
    for name, words in (ours | {"as_delivered": {*as_delivered.WORDS}}).items():
        named = columns.named(name)
        columns.take(name, (at for at in named if {*map(str.lower, columns.sample(at))} <= words))


def _holds_findings(columns: Columns) -> bool:
    """Unless it names a grader, or the lead has said which column has the marks."""
    of_marks = [at for name in ("outcome", "points", "marks") for at in columns.all(name)]
    if columns.chosen.intersection(of_marks) or columns.one("grader") is not None:
        return False
    return "finding" in columns.keys and all(columns.keys[at] == "finding" for at in of_marks)


def of_ratings(table: Table, names: dict[str, Names], parsed: ParsedImport) -> Columns:
    columns = Columns("ratings", table, OF_RATINGS, parsed)
    _take_sure(columns)
    has_value = columns.one("value") is not None or columns.named("value")
    if has_value and (columns.one("rating") is not None or columns.named("rating scale")):
        columns.take_named("value", "rating")
    is_long = columns.one("rating") is not None and columns.one("value") is not None
    if not is_long:
        titled = {at: table.headings[at] for at in columns.open}
        columns.take("values", _known(titled, names.values()))
    _take_doubtful(columns, parsed)
    missing = no_run(columns)
    if not is_long and names and columns.one("values") is None:
        missing.append(_neither("rating", names.values()))
    columns.settle(missing)
    return columns


def _known(headings: dict[int, str], names: Iterable[Names]) -> list[int]:
    return [at for at, text in headings.items() if text and any(n.key_of(text) for n in names)]


def _take_sure(columns: Columns) -> None:
    columns.take_ours("run", "grader", "grading", "task")
    columns.take_named("run", "grader")


def take_doubtful_criterion(columns: Columns, names: Iterable[Names]) -> None:
    def is_criterion(text: str) -> bool:
        return any(each.key_of(text) for each in names)

    # A wide table may have a criterion of such a name, and its marks look like keys.
    headings = columns.table.headings
    if any(map(is_criterion, (headings[at] for at in columns.open))):
        return
    named = columns.named(DOUBTFUL_CRITERIA)
    tasks = [at for at in columns.all("task") if at not in columns.chosen]
    wordy = [at for at in columns.open + tasks if mostly(columns.sample(at), lambda t: " " in t)]
    for at in named + wordy:
        if mostly(columns.sample(at)[:20], is_criterion):
            columns.meaning[at] = "criterion"
            return


def _take_doubtful(columns: Columns, parsed: ParsedImport) -> None:
    columns.take("grader", columns.named(DOUBTFUL_GRADERS))
    take_doubtful_run(columns, parsed)


def take_doubtful_run(columns: Columns, parsed: ParsedImport) -> None:
    """By their values, the columns that say which run a row is about."""
    runs, tasks = finding.Runs(parsed), finding.Tasks.of(parsed)
    if columns.one("run") is None:
        wordy = [at for at in columns.open if not mostly(columns.sample(at), str.isdigit)]
        likely = columns.named(finding.DOUBTFUL_RUN_HEADINGS) + wordy
        columns.take("run", (at for at in likely if mostly(columns.sample(at), runs.named)))
    named = columns.named(finding.TASK_HEADINGS)
    columns.take("task", (at for at in named if mostly(columns.sample(at), tasks.key_of)))
    if columns.one("run") is None:
        headings = columns.table.headings
        columns.take(
            "factor", [at for at in columns.open if factor_in(headings[at]) in runs.factors]
        )


def factor_in(heading: str) -> str:
    return heading.lower().removeprefix("factor:").strip()


def _outcomes(columns: Columns, parsed: ParsedImport) -> list[int]:
    """The likeliest first. Numbers alone do not show outcomes, since they could be anything."""
    scales = {rubric.scale for rubric in parsed.rubrics.values()}

    def is_outcome(text: str) -> bool:
        return any(marks.outcome_from(text, each) for each in scales)

    fitting = [at for at in columns.open if mostly(columns.sample(at), is_outcome)]
    wordy = [at for at in fitting if mostly(columns.sample(at), lambda text: text[0].isalpha())]
    named = columns.named(DOUBTFUL_OUTCOMES)
    return [at for at in named if at in fitting] + wordy + named


def no_run(columns: Columns) -> list[str]:
    if any(columns.all(name) for name in ("run", "factor", "task")):
        return []
    return ["no row names a 'run' column. Add one"]


def _neither(kind: str, names: Iterable[Names]) -> str:
    keys = list(dict.fromkeys(key for each in names for key in each.keys))
    return (
        f"there is no '{kind}' column, and no column is named for a {kind} "
        f"({some(keys, 20) or 'the rubric has none'}). Add one or the other"
    )
