"""The JSON of `agreement`. As in `grading.reports.schemas`, names and their order are a promise."""

from grading.reports.schemas import Figures, Interval, Number, OfStudy


class Units(Figures):
    runs: int
    units: int
    """A unit is one criterion of one run."""


class AgreementFigures(Units):
    raw: Number | None
    raw_ci: Interval
    raw_first_try: Number | None
    raw_first_try_ci: Interval
    alpha_ordinal: Number | None
    alpha_ordinal_ci: Interval
    alpha_first_try: Number | None
    alpha_first_try_ci: Interval


class PairAgreement(Units):
    raw: Number | None
    raw_ci: Interval
    kappa: Number | None
    """With linear weights."""
    kappa_ci: Interval
    kappa_quadratic: Number | None
    kappa_quadratic_ci: Interval
    kappa_first_try: Number | None
    kappa_first_try_ci: Interval


class OfGraders(Figures):
    graders: tuple[str, str]


class Pair(PairAgreement, OfGraders):
    pass


class Leniency(Units):
    first_try: Number | None
    """Their share of first tries, less the others'."""
    first_try_ci: Interval
    steps: Number | None
    """Their mean place on the scale, less the others'."""
    steps_ci: Interval


class Pace(Figures):
    gradings: int
    median_seconds: Number | None


class Grader(Figures):
    gradings: int
    leniency: Leniency
    pace: Pace
    repeats: PairAgreement
    """With themselves."""
    calibration: PairAgreement
    """With the known marks."""


class Confusion(Figures):
    outcomes: tuple[str, str]
    """Their keys, the better one first."""
    pairs: int
    """Pairs of marks that two graders gave to one unit."""


class OfScale(Figures):
    outcomes: list[str]
    """Their keys, the best first."""
    tasks: list[str]


class ScaleAgreement(AgreementFigures, OfScale):
    confusions: list[Confusion]


class Agreement(AgreementFigures, OfStudy):
    seed: int
    open_disputes: int
    notes: list[str]
    criteria: dict[str, AgreementFigures]
    pairs: list[Pair]
    graders: dict[str, Grader]
    scales: list[ScaleAgreement]
    where: dict[str, list[str | None]]
    without: list[str]
    assisted: AgreementFigures | None = None
    """Only if graders saw the same findings. No other figure sets them against each other."""
    assisted_repeats: AgreementFigures | None = None
    """The same, for graders and their own repeats."""
