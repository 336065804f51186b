"""Agreement in words and tables, for the page and the terminal."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmark.stats.agreement import Agreement, Estimate, PairAgreement
from benchmark.stats.pace import LONGEST_PAUSE
from benchmark.wording import count
from grading.reports.agreement.data import GraderFigures, ScaleFigures, StudyAgreement
from grading.reports.agreement.pace import LATEST
from grading.reports.render.tables import Row, Table
from grading.reports.render.wording import MINUS, NOTHING, Tile, percent
from grading.reports.sections.content import Card

UNDEFINED = "undefined"
NO_RUNS = "No run has been graded twice yet, so there is no agreement between graders to measure."
ASSISTED = "With the same findings on show"
MOST_CRITERIA = 50  # On the page.

Pairs = dict[tuple[str, ...], PairAgreement]


def _best_or_not(found: StudyAgreement) -> str:
    return "first try or not" if found.has_corrections else "best or not"


def _coefficient(value: float) -> str:
    # Rounding must not make "nearly perfect" look perfect.
    return f"{value:.3f}" if 0.995 <= value < 0.9995 else f"{value:z.2f}".replace("-", MINUS)


def _points(share: float) -> str:
    return f"{share * 100:+z.1f}".replace("-", MINUS)


def _value(estimate: Estimate, form: Callable[[float], str]) -> str:
    return UNDEFINED if estimate.value is None else form(estimate.value)


def _range(estimate: Estimate, form: Callable[[float], str]) -> str:
    return " to ".join(map(form, estimate.interval)) if estimate.interval else ""


def _cell(estimate: Estimate, form: Callable[[float], str] = _coefficient) -> str:
    spread = _range(estimate, form)
    return _value(estimate, form) + (f" ({spread})" if spread else "")


def headline(found: StudyAgreement) -> str:
    def extent(figures: Agreement) -> str:
        units, runs = count(figures.units, "unit"), count(figures.runs, "run")
        return f"{percent(figures.raw.value)} of {units}, in {runs}"

    overall, assisted = found.overall, found.assisted
    if not assisted.runs:
        return (
            f"Graders agree on {extent(overall)} graded at least twice."
            if overall.runs
            else NO_RUNS
        )
    first = (
        f"Graders agree on {extent(overall)} graded at least twice independently."
        if overall.runs
        else "No run has been graded twice independently, so how far graders agree is unknown."
    )
    return (
        f"{first} Those who saw the same findings agree on {extent(assisted)}, but they may both "
        "have followed the probe."
    )


def tiles(found: StudyAgreement) -> list[Tile]:
    def tile(title: str, estimate: Estimate, form: Callable[[float], str]) -> Tile:
        detail = "no spread between runs, so no interval"
        if estimate.value is None:
            detail = "no marks that vary"
        elif estimate.interval:
            detail = f"95%: {_range(estimate, form)}"
        return Tile(title, _value(estimate, form), detail)

    if not (overall := found.overall).runs:
        assisted = f"{found.assisted.runs:,} more with the same findings on show"
        return (
            [Tile("Runs graded twice independently", "0", assisted)] if found.assisted.runs else []
        )
    return [
        Tile("Runs graded twice", f"{overall.runs:,}", count(overall.units, "unit")),
        tile("Raw agreement", overall.raw, percent),
        tile("Alpha, ordinal", overall.alpha_ordinal, _coefficient),
        tile(f"Alpha, {_best_or_not(found)}", overall.alpha_first_try, _coefficient),
    ]


def notes(found: StudyAgreement) -> Iterator[str]:
    if found.overall.runs:
        yield (
            "A unit is one criterion of one run. Marks count as the graders made them, before "
            "adjudication. The 95% intervals come from resampling runs, so runs that are all "
            "alike give none."
        )
        yield (
            "Alpha and kappa are 1 for perfect agreement and 0 for chance. They are undefined "
            "where nothing varies, and can be low where failures are rare."
        )
        if len(found.scales) > 1:
            yield (
                "The tasks' scales differ. Figures of them all spread each scale's outcomes evenly "
                "between a common worst and best."
            )
    if found.assisted.runs or found.assisted_repeats.runs:
        yield (
            "Gradings with the same findings on show are not independent, so they are set against "
            f"each other only under “{ASSISTED}”. To measure agreement on more runs, withhold the "
            "findings for more."
        )
    if found.first_delivery_only:
        yield (
            "Compared only on first try or not, and without their blocked marks: "
            f"{count(found.first_delivery_only, 'grading')} of first delivery only."
        )
    if found.not_compared:
        yield (
            f"Not compared with the imported marks: new gradings of "
            f"{count(found.not_compared, 'final artifact')}, since the fixes are already in."
        )
    if found.open_disputes:
        yield f"{count(found.open_disputes, 'open dispute')}, for an adjudicator to settle."


def in_brief(found: StudyAgreement) -> Iterator[str]:
    """For the report's methods."""
    yield headline(found)
    if figures := tiles(found)[1:]:
        yield " ".join(f"{tile.title}: {tile.value} ({tile.detail})." for tile in figures)
        yield (
            "A unit is one criterion of one run, and alpha is Krippendorff's. These figures are "
            "from before adjudication."
        )


def cards(found: StudyAgreement, most_criteria: int | None = None) -> list[Card]:
    """Only those that have something in them. Each has one table."""
    graders, best = found.graders, _best_or_not(found)
    repeats: Pairs = {(each.name,): each.repeats for each in graders}
    calibration: Pairs = {(each.name,): each.calibration for each in graders}

    def pairs(key: str, title: str, names: list[str], figures: Pairs, hint: str) -> Card:
        columns = ["Runs", "Raw agreement", "Weighted kappa", f"Kappa, {best}"]
        rows = [Row(list(who), _pair_cells(each), "") for who, each in figures.items() if each.runs]
        return _card(Table(key, title, names, columns, rows), hint)

    every = [
        *_scale_cards(found),
        _assisted_card(found),
        _criteria_card(found, most_criteria),
        pairs(
            "pairs",
            "Per pair of graders",
            ["Grader", "With"],
            dict(found.pairs.items()),
            "Cohen's kappa, with linear weights.",
        ),
        _graders_card(found),
        pairs(
            "repeats",
            "Each grader against themselves",
            ["Grader"],
            repeats,
            "The same run again, under a new code.",
        ),
        pairs(
            "calibration",
            "Each grader against the known marks",
            ["Grader"],
            calibration,
            "Calibration runs are in no other figure.",
        ),
    ]
    return [card for card in every if card.tables[0].rows]


def _card(table: Table, hint: str, *, has_intervals: bool = True) -> Card:
    table = replace(table, has_intervals=has_intervals)
    return Card(table.key, table.title, tables=[table], hint=hint)


def _alpha_columns(found: StudyAgreement) -> list[str]:
    return ["Runs", "Raw agreement", "Alpha, ordinal", f"Alpha, {_best_or_not(found)}"]


def _assisted_card(found: StudyAgreement) -> Card:
    both = {"Two graders": found.assisted, "A grader and their repeat": found.assisted_repeats}
    rows = [Row([who], _criterion_cells(each), "") for who, each in both.items() if each.runs]
    table = Table("agreement-assisted", ASSISTED, ["Between"], _alpha_columns(found), rows)
    return _card(table, "A shared finding can raise these, even where it is wrong.")


def _scale_cards(found: StudyAgreement) -> Iterator[Card]:
    if found.has_corrections:
        return
    scales = [each for each in found.scales if each.agreement.runs]
    if len(found.scales) > 1:
        rows = [Row([_labels(each)], _criterion_cells(each.agreement), "") for each in scales]
        table = Table("agreement-scales", "Per scale", ["Outcomes"], _alpha_columns(found), rows)
        yield _card(table, "Each on its own tasks.")
    for number, each in enumerate(scales, 1):
        title = "Pairs of marks" + (f": {_labels(each)}" if len(found.scales) > 1 else "")
        keys, label = each.scale.keys, each.scale.label
        counts = {pair: f"{pairs:,}" for pair, pairs in each.confusions.items()}
        rows = [Row([label(a)], [counts.get((a, b), "") for b in keys], "") for a in keys]
        table = Table(f"confusions-{number}", title, ["Better mark"], list(map(label, keys)), rows)
        hint = "What two graders gave to one unit. On the diagonal they agree."
        yield _card(table, hint, has_intervals=False)


def _labels(figures: ScaleFigures) -> str:
    return ", ".join(outcome.label for outcome in figures.scale.outcomes)


def _criteria_card(found: StudyAgreement, most: int | None) -> Card:
    criteria = found.criteria if found.overall.runs else []
    hint = "Low agreement often means that a criterion's wording needs work."
    if most and len(criteria) > most:
        criteria = found.least_agreed()
        if len(criteria) > most:
            hint += f" Of the {len(criteria):,} judged twice, these {most} have the least."
        criteria = criteria[:most]
    rows = [
        Row([each.key, each.title], _criterion_cells(found.of_criterion(each)), "")
        for each in criteria
    ]
    names, columns = ["Key", "Criterion"], _alpha_columns(found)
    return _card(Table("agreement-criteria", "Per criterion", names, columns, rows), hint)


def _graders_card(found: StudyAgreement) -> Card:
    columns = ["Shared runs", "Leniency, percentage points", "Minutes per run"]
    rows = [Row([each.name], _grader_cells(each), "") for each in found.graders]
    best = "first tries" if found.has_corrections else "best outcomes"
    corrects = any(each.scale.has_corrections for each in found.criteria)
    hint = (
        f"Leniency: their share of {best} less the others', on the same units. Pace: the median of "
        f"their latest {LATEST} gradings, without {'waits for corrections or ' * corrects}breaks "
        f"of over {LONGEST_PAUSE.seconds // 60} minutes."
    )
    return _card(Table("graders", "Leniency and pace", ["Grader"], columns, rows), hint)


def _criterion_cells(figures: Agreement) -> list[str]:
    if not figures.runs:
        return ["0", NOTHING, NOTHING, NOTHING]
    alphas = map(_cell, (figures.alpha_ordinal, figures.alpha_first_try))
    return [f"{figures.runs:,}", _cell(figures.raw, percent), *alphas]


def _grader_cells(grader: GraderFigures) -> list[str]:
    leniency, pace = grader.leniency, grader.pace
    minutes = NOTHING
    if pace.median_seconds is not None:
        minutes = f"{pace.median_seconds / 60:,.1f} (n = {pace.gradings})"
    excess = _cell(leniency.first_try, _points) if leniency.runs else NOTHING
    return [f"{leniency.runs:,}", excess, minutes]


def _pair_cells(pair: PairAgreement) -> list[str]:
    kappas = map(_cell, (pair.kappa, pair.kappa_first_try))
    return [f"{pair.runs:,}", _cell(pair.raw, percent), *kappas]
