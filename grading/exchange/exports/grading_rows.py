"""One row per grading, with what is known of its blinding."""

from collections.abc import Iterator

from grading.exchange.exports import columns
from grading.exchange.exports.columns import Column
from grading.exchange.exports.rows import Lens, Record

COLUMNS = [
    columns.RUN,
    columns.GRADER,
    columns.GRADING,
    Column("kind", "regular, repeat or calibration; only regular ones are results"),
    Column("state", "open, submitted, passed-on or abandoned"),
    Column("imported", "Whether it was made elsewhere"),
    columns.BLIND,
    Column("handled_identifying_material", "Whether the grader uploaded an agent's files"),
    Column("could_tell", "Whether the grader reported that they could tell the configuration"),
    Column("could_tell_because", "What gave it away, in the grader's words", True),
    Column("guessed_factor", "The factor that the grader was asked to guess, if any", True),
    Column("guess", "The level that they guessed; blank beside a factor means no idea", True),
]


def gradings(lens: Lens) -> Iterator[Record]:
    copied = ("kind", "state", "imported", "blind", "handled_identifying_material")
    rows = lens.study.gradings.values(
        *("pk", "run", "run__name", "grader_name", "could_tell"),
        *("guessed_factor__name", "guess__name", *copied),
    )
    records = [
        {
            **row,
            "run": lens.run(row["run"], row["run__name"]),
            "grader": row["grader_name"],
            "grading": lens.grading(row["pk"]),
            "could_tell": bool(row["could_tell"]),
            "could_tell_because": row["could_tell"] or None,
            "guessed_factor": row["guessed_factor__name"],
            "guess": row["guess__name"],
        }
        for row in rows
    ]
    return iter(sorted(records, key=lambda record: record["run"]))
