"""Tables of marks and of ratings, long (a row per value) or wide (a column per criterion)."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from benchmark.artifacts.locations import Place
from benchmark.inputs import BadInput
from benchmark.studies.models import Mode
from benchmark.studies.rubric import Rubric
from benchmark.wording import count, some
from grading.exchange.imports import grade_columns, marks
from grading.exchange.imports.assistance import Assistance
from grading.exchange.imports.grade_columns import DERIVED, GRADING_FLAGS, MARK_FLAGS
from grading.exchange.imports.mapping import IGNORE, Columns, Words, read_for
from grading.exchange.imports.marks import Names
from grading.exchange.imports.parsed import TABLE_GRADER, ParsedGrading, ParsedImport, ParsedMark
from grading.exchange.imports.row_runs import RowRuns
from grading.exchange.imports.run_tables import flag_in
from grading.exchange.numbers import UNKNOWN
from grading.exchange.tables import RUN_COLUMNS, Row

KINDS = ("regular", "repeat", "calibration")
HEADER_KEYS = (*RUN_COLUMNS, "run_id", "criterion", "grader")
MOST_OF_A_KIND = 5  # Problems that have one cause, such as an outcome from another scale.


class _Reader:
    """What the tables of marks and of ratings share: whose grading each row is."""

    def __init__(self, place: Place, columns: Columns, parsed: ParsedImport, unnamed: str) -> None:
        self.columns, self.table, self.parsed = columns, columns.table, parsed
        self._runs, self._unnamed = RowRuns(place.name, columns, parsed), unnamed
        self._not_outcomes = Counter[str]()
        self.words = Words(parsed)

    def rows(self) -> Iterator[tuple[Row, ParsedGrading, Rubric]]:
        parsed, table = self.parsed, self.table
        who, label = self.columns.one("grader"), self.columns.one("grading")
        for row, run in self._runs:
            grader = row.text(who)
            if who is not None and not grader:
                parsed.problems.append(f"{table.place(row)}: the grader is blank. Name the grader.")
                continue
            if len(grader) > 150:
                parsed.check_length(table.place(row), "grader's name", grader, 150)
            grading = parsed.grading(run, grader or self._unnamed, row.text(label))
            yield row, grading, parsed.rubrics[parsed.task_of[run]]
        parsed.problems += [
            f"{table.source}: '{text[:40]}' is in {count(times - MOST_OF_A_KIND, 'more cell')}."
            for text, times in self._not_outcomes.items()
            if times > MOST_OF_A_KIND
        ]

    def outcome(self, row: Row, column: int | None, rubric: Rubric) -> str | None:
        text = row.text(column)
        as_points = column is not None and self.columns.meaning[column] == "points"
        if said := self.words.meaning_of(text):
            found = marks.outcome_from(said, rubric.scale)
        else:
            found = marks.outcome_from(text, rubric.scale, as_points=as_points)
        if said or found is None:
            self.words.show(text, found or "", rubric.scale)
        if found is None:
            self._not_outcomes[text] += 1
            if self._not_outcomes[text] <= MOST_OF_A_KIND:
                place = self.table.place(row, column)
                problem = marks.not_an_outcome(place, said or text, rubric.scale)
                if not said and not text[:1].isdigit():
                    problem += " You can also say what it means, in the preview or under [marks]."
                self.parsed.problems.append(problem)
        return found

    def warn_of_unread(self, *also_spared: str) -> None:
        keys = enumerate(self.columns.keys)
        self.columns.warn_of_unread([at for at, key in keys if key in (*DERIVED, *also_spared)])


def read_grades(place: Place, parsed: ParsedImport) -> None:
    names = {key: marks.criterion_names(rubric) for key, rubric in parsed.rubrics.items()}
    table = read_for("grades", place, parsed, HEADER_KEYS)
    reader = _Reader(place, grade_columns.of_marks(table, names, parsed), parsed, TABLE_GRADER)
    criterion = reader.columns.one("criterion")
    _warn_of_other_layout(reader.columns, parsed, is_long=criterion is not None)
    if criterion is None:
        _wide_grades(reader, names)
    else:
        _long_grades(reader, names, criterion)


def _warn_of_other_layout(columns: Columns, parsed: ParsedImport, *, is_long: bool) -> None:
    wide, whose = {"marks", "criterion_notes"}, {IGNORE, "note"}
    whose |= {each.name for each in grade_columns.WHOSE}
    astray = [at for at, m in columns.meaning.items() if m not in whose and (m in wide) == is_long]
    if astray:
        parsed.warnings.append(
            f"{columns.table.source}: with {'a' if is_long else 'no'} 'criterion' column, these "
            f"are not read: {some([columns.table.headings[at] for at in astray], 20)}."
        )


def _long_grades(reader: _Reader, names: dict[str, Names], criterion: int) -> None:
    table, parsed, one = reader.table, reader.parsed, reader.columns.one
    outcome, points, notes = one("outcome"), one("points"), reader.columns.all("note")
    reason, blocked_by, mode, kind = map(one, ("reason", "blocked_by", "mode", "kind"))
    flags = {name: at for name in GRADING_FLAGS + MARK_FLAGS if (at := one(name)) is not None}
    assistance = Assistance(reader.columns, parsed)
    reader.warn_of_unread()
    for row, grading, rubric in reader.rows():
        source = table.place(row)
        keys, key_of = (row.text(criterion), row.text(blocked_by)), names[rubric.key].key_of
        key, blocker = keys[0] and key_of(keys[0]), keys[1] and key_of(keys[1])
        if not key or blocker is None:
            cell = table.place(row, blocked_by if key else criterion)
            parsed.problems.append(marks.not_a_criterion(cell, keys[bool(key)], rubric))
        found = reader.outcome(row, outcome if row.text(outcome) else points, rubric)
        note = "\n\n".join(filter(None, map(row.prose, notes)))
        mark = ParsedMark(source, found or "", note, row.prose(reason), blocker or "")
        mark.mode = row.text(mode).lower()
        if mark.mode and mark.mode not in (Mode.CONTAINER, Mode.DEV):
            parsed.problems.append(f"{source}: the mode is '{mark.mode}'. Use container or dev.")
        grading.kind = row.text(kind).lower() or grading.kind
        if grading.kind not in KINDS:
            parsed.problems.append(
                f"{source}: the kind is '{grading.kind[:40]}'. Use {', '.join(KINDS)}."
            )
        for name, column in flags.items():
            if flag_in(table, row, column, parsed):
                setattr(grading if name in GRADING_FLAGS else mark, name, True)
        assistance.read(row, grading, mark)
        if key:
            marks.add_mark(grading, key, mark, parsed)


def _wide_grades(reader: _Reader, names: dict[str, Names]) -> None:
    table, parsed, columns = reader.table, reader.parsed, reader.columns
    _refuse_mistyped_criteria(columns, parsed)
    if names:
        reader.warn_of_unread("score")
    marked = columns.all("marks")
    noted = {
        at: grade_columns.noted_criterion(table.headings[at]) or table.headings[at]
        for at in columns.all("criterion_notes")
    }
    general = columns.all("note")
    for row, grading, rubric in reader.rows():
        for text in filter(None, (row.prose(at).strip() for at in general)):
            parsed.remarks.setdefault(grading.run, []).append(f"{grading.grader}: {text}")
        key_of, notes = names[rubric.key].key_of, dict[str, str]()
        for at, name in noted.items():
            if row.text(at) and (key := key_of(name)):
                notes[key] = f"{notes[key]}\n\n{row.prose(at)}" if key in notes else row.prose(at)
            elif row.text(at):
                parsed.problems.append(marks.not_a_criterion(table.place(row, at), name, rubric))
        for at in marked:
            if not row.text(at) or (outcome := reader.outcome(row, at, rubric)) is None:
                continue
            source, heading = table.place(row, at), table.headings[at]
            if key := key_of(heading):
                mark = ParsedMark(source, outcome, notes.pop(key, ""))
                marks.add_mark(grading, key, mark, parsed)
            elif outcome:
                parsed.problems.append(marks.not_a_criterion(source, heading, rubric))
        for key, note in notes.items():
            marks.add_mark(grading, key, ParsedMark(table.place(row), "", note), parsed)


def _refuse_mistyped_criteria(columns: Columns, parsed: ParsedImport) -> None:
    """A column of outcomes under an unknown name is a mistyped criterion, not a remark."""
    table, by_scale = columns.table, {each.scale: each for each in parsed.rubrics.values()}
    ratings = _rating_names(parsed).values()
    for at in columns.all(IGNORE):
        if at in columns.chosen or columns.keys[at] in (*DERIVED, "score"):
            continue
        if any(each.key_of(table.headings[at]) for each in ratings):
            continue  # One form asks for both.
        values = columns.sample(at)
        for scale, rubric in by_scale.items():
            if values and all(marks.outcome_from(value, scale) for value in values):
                place = f"{table.source}, header"
                parsed.problems.append(marks.not_a_criterion(place, table.headings[at], rubric))
                break


def _rating_names(parsed: ParsedImport) -> dict[str, Names]:
    return {
        key: Names({scale.key: scale.title for scale in rubric.ratings})
        for key, rubric in parsed.rubrics.items()
    }


def read_ratings(place: Place, parsed: ParsedImport) -> None:
    names = _rating_names(parsed)
    table = read_for("ratings", place, parsed, HEADER_KEYS)
    reader = _Reader(place, grade_columns.of_ratings(table, names, parsed), parsed, "")
    columns = reader.columns
    scale = columns.one("rating")
    values = columns.all("values") + (columns.all("value") if scale is not None else [])
    if names:
        reader.warn_of_unread("score")
    for row, grading, rubric in reader.rows():
        for at in values:
            if row.text(at).lower() not in UNKNOWN:
                name = row.text(scale) if columns.meaning[at] == "value" else table.headings[at]
                with parsed.noting_problems():
                    source = table.place(row, at)
                    _add_rating(grading, names[rubric.key], name, row.text(at), source)


def _add_rating(grading: ParsedGrading, names: Names, name: str, text: str, source: str) -> None:
    value = 0.0
    with suppress(ValueError):
        value = float(text.replace(",", ".").removesuffix("/5"))
    if not (key := names.key_of(name)):
        cure = f"Use {', '.join(names.keys)}." if names.keys else "Add ratings to the rubric."
        raise BadInput(f"{source}: '{name[:40]}' is not a rating of this run's task. {cure}")
    if value not in range(1, 6):
        raise BadInput(f"{source}: '{text[:40]}' is not a rating. Use a whole number from 1 to 5.")
    earlier, where = grading.ratings.setdefault(key, (int(value), source))
    if earlier != value:
        raise BadInput(f"{source}: this differs from {where}. Keep one, or add a 'grader' column.")
