"""Agreement as text or JSON."""

from typing import Any

from benchmark.stats.agreement import Agreement, Estimate, Leniency, PairAgreement
from grading.reports.agreement import schemas
from grading.reports.agreement.data import StudyAgreement
from grading.reports.agreement.wording import cards, headline, notes, tiles
from grading.reports.render.formats import SIMULATED, table_lines, text_of
from grading.reports.render.wording import scope


def as_text(found: StudyAgreement) -> str:
    simulated = [SIMULATED] if found.study.simulated else []
    return text_of(
        [
            [found.study.name, *simulated, *scope(found.scope), headline(found)],
            [f"{t.title + ':':<26}{t.value} ({t.detail})" for t in tiles(found)],
            list(notes(found)),
            *([*table_lines(card.tables[0]), card.hint] for card in cards(found)),
        ]
    )


def as_json(found: StudyAgreement) -> str:
    apart = {"assisted": found.assisted, "assisted_repeats": found.assisted_repeats}
    assisted: dict[str, Any] = {name: _fields(each) for name, each in apart.items() if each.runs}
    return schemas.Agreement(
        study=found.study.slug,
        simulated=found.study.simulated,
        **_fields(found.overall),
        seed=found.study.seed,
        open_disputes=found.open_disputes,
        notes=list(notes(found)),
        criteria={
            criterion.key: schemas.AgreementFigures(**_fields(found.of_criterion(criterion)))
            for criterion in found.criteria
        },
        pairs=[schemas.Pair(graders=who, **_fields(pair)) for who, pair in found.pairs.items()],
        graders={
            each.name: schemas.Grader(
                gradings=each.gradings,
                leniency=schemas.Leniency(**_fields(each.leniency)),
                pace=schemas.Pace(**each.pace._asdict()),
                repeats=schemas.PairAgreement(**_fields(each.repeats)),
                calibration=schemas.PairAgreement(**_fields(each.calibration)),
            )
            for each in found.graders
        },
        scales=[
            schemas.ScaleAgreement(
                outcomes=list(each.scale.keys),
                tasks=each.tasks,
                **_fields(each.agreement),
                confusions=[
                    schemas.Confusion(outcomes=outcomes, pairs=pairs)
                    for outcomes, pairs in each.confusions.items()
                ],
            )
            for each in found.scales
        ],
        where={
            factor: [level or None for level in levels]
            for factor, levels in found.scope.where.items()
        },
        without=[criterion.key for criterion in found.scope.omitted],
        **assisted,
    ).as_json()


def _fields(figures: Agreement | PairAgreement | Leniency) -> dict[str, Any]:
    """An estimate becomes two: its value, and its interval under `_ci`."""
    fields: dict[str, Any] = {}
    for name, figure in vars(figures).items():
        if isinstance(figure, Estimate):
            fields[name], fields[f"{name}_ci"] = figure
        else:
            fields[name] = figure
    return fields


FORMATS = {"text": as_text, "json": as_json}
