"""The columns of the exported tables, and what each means."""

from dataclasses import dataclass

FACTOR_PREFIX = "factor:"  # For a factor that has the name of another column.


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    identifying: bool = False  # A blinded export leaves it out.


def _spend(what: str, prefix: str = "") -> list[Column]:
    meanings = {
        "cost": "US dollars",
        "input_tokens": "Uncached input tokens",
        "output_tokens": "Output tokens",
        "cache_read_tokens": "Tokens read from the cache",
        "cache_write_tokens": "Tokens written to the cache",
    }
    source = "reported, priced, own-prices or imported, joined by + if several; blank if unknown"
    return [
        *(Column(prefix + name, f"{meaning}, {what}", True) for name, meaning in meanings.items()),
        Column(f"{prefix}cost_source", f"Where that cost comes from: {source}", True),
    ]


RUN = Column("run", "The run's name; blinded, a stand-in that is the same in every table")
TASK = Column("task", "The task's key")
GRADER = Column("grader", "Who graded")
GRADING = Column("grading", "The grading's id; blinded, a stand-in")
PRIMARY = Column("primary", "Whether this is the grading that counts for the run")
BLIND = Column("blind", "Whether the grader could not see the configuration")

RUN_RESULTS = [
    Column(
        "score", "Weighted points, by the primary grading and decisions; blank if a mark is missing"
    ),
    Column("max_score", "The score of a first-try perfect run"),
    Column("first_try_perfect", "Whether every criterion worked first try"),
    Column("first_try_failures", "Criteria marked after one correction, or broken"),
    Column("corrections", "Messages sent"),
    Column("corrections_inferred", "Whether that count is inferred from imported marks"),
    Column("left_out", "Why the run is not in run-level figures, if it is not"),
    Column("final", "Whether the artifact already has fixes in it"),
    Column("primary_grading", "The id of the grading that counts"),
    *_spend("corrections included"),
    *_spend("first delivery only", "delivery_"),
    Column("cost_comparable", "Whether the cost counts in reports", True),
]

MARKS = [
    RUN,
    Column("criterion", "The criterion's key"),
    GRADER,
    Column("outcome", "first-try, after-one-correction, broken or not-judged; blank if missing"),
    Column("points", "The outcome's points, before the weight"),
    Column("note", "The grader's note"),
    TASK,
    Column("layer", "The criterion's layer"),
    Column("weight", "The criterion's weight"),
    Column("retired", "Whether the criterion is out of the figures"),
    GRADING,
    PRIMARY,
    BLIND,
    Column("reason", "Why it is broken or not judged"),
    Column("blocked_by", "The criterion whose failure blocks this one"),
    Column("worked_in_the_end", "Whether it worked after further messages"),
    Column("regression", "Whether it failed after it had worked"),
    Column("revision", "The revision that it was marked on"),
    Column("mode", "The launch mode that it was marked in"),
    Column("kind", "regular, repeat or calibration; only regular gradings are results"),
    Column("first_delivery_only", "Whether the grading had no corrections, so broken means failed"),
    Column("decided", "The outcome that an adjudicator chose for this run and criterion, if any"),
]

CORRECTIONS = [
    RUN,
    TASK,
    GRADER,
    GRADING,
    PRIMARY,
    Column("submitted", "Whether the grading is submitted; only then does the message count"),
    Column("number", "The message's number in its grading"),
    Column("message", "What the grader wrote"),
    Column("criteria", "The keys of the criteria that it names, separated by commas"),
    Column("state", "sent or answered"),
    Column("route", "How it reached the agent"),
    Column("from_revision", "The revision that it was asked of"),
    Column("to_revision", "The revision that it made, if any"),
    Column("sent_at", "When it was sent, in UTC"),
    Column("answered_at", "When the answer came, in UTC", True),
    *_spend("for this correction"),
]

RATINGS = [
    RUN,
    Column("rating", "The rating's key"),
    GRADER,
    Column("value", "From 1 to 5"),
    TASK,
    GRADING,
    PRIMARY,
    BLIND,
]

HISTORY = [
    Column("at", "When, in UTC; blinded, the day only"),
    Column("actor", "Who; blank for a command or a job"),
    Column("action", "What they did"),
    RUN,
    GRADING,
    Column("subject", "What it was done to"),
    Column("before", "The value before, as JSON"),
    Column("after", "The value after, as JSON"),
    Column("reason", "The reason that they gave"),
]

LAUNCHES = [
    RUN,
    Column("purpose", "smoke test, or grading"),
    Column("grading", "The grading that it served, or that made the revision"),
    Column("revision", "The revision's number"),
    Column("mode", "container or dev"),
    Column("status", "How it ended, or how far it has come; a finished grading's are stopped"),
    Column("diagnosis", "Why it failed"),
    Column("port", "The port on which the app served its pages"),
    Column("contained", "False for a demo app that ran as a plain process"),
    Column("engine", "The engine and its version"),
    Column("platform", "The engine's system and processor"),
    Column("base_images", "Each base image's digest, as JSON"),
    Column("limits", "Memory, CPU, processes, log size and time, as JSON"),
    Column("outbound_network", "Whether the running app could reach other machines"),
    Column("recipe", "Dev mode's base image, commands and ports, as JSON"),
    Column("accommodations", "The accommodations that it ran with, as JSON"),
    Column("mappings", "What the preview had to adapt for this app, as JSON"),
]

ACCOMMODATIONS = [
    Column("kind", "port, variable or preparation"),
    Column("run", "The run that it was granted to; blank if to all"),
    Column("task", "The task that it was granted to; blank if to all, or to one run"),
    Column("name", "The variable's name, or the preparation step's image"),
    Column("value", "The port, the variable's value, or the step's command"),
    Column("reason", "Why it was granted"),
    Column("granted_by", "Who granted it"),
    Column("granted_at", "When, in UTC"),
    Column("withdrawn_at", "When it was withdrawn, if it was"),
]
