"""The columns of the exported tables, and what each means."""

from dataclasses import dataclass, replace

from grading.exchange import run_fields

TEXT, WHOLE, NUMBER, FLAG, TIME = "text", "integer", "number", "boolean", "time"
FACTOR_PREFIX = "factor:"  # For a factor that has the name of another column.
MEASURE_PREFIX = "measure:"


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    identifying: bool = False  # A blinded export leaves it out.
    type: str = TEXT
    blinded_type: str = ""  # Where it differs.
    as_delivered: str = ""  # What it means in a study with no corrections, where that differs.
    for_corrections: bool = False  # Such a study has no use for it.
    for_probes: bool = False  # Nor has a study with no probe.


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
        *(
            Column(prefix + name, f"{meaning}, {what}", True, NUMBER if name == "cost" else WHOLE)
            for name, meaning in meanings.items()
        ),
        Column(f"{prefix}cost_source", f"Where that cost comes from: {source}", True),
    ]


def _for_corrections(name: str, meaning: str, type: str) -> Column:
    unused = "Not used on this study's scale"
    return Column(name, meaning, type=type, as_delivered=unused, for_corrections=True)


def _reworded(columns: list[Column], words: str, as_delivered: str) -> list[Column]:
    return [replace(c, as_delivered=c.meaning.replace(words, as_delivered)) for c in columns]


RUN = Column("run", "The run's name; blinded, a stand-in that is the same in every table")
TASK = Column("task", "The task's key")
GRADER = Column("grader", "Who graded")
GRADING = Column("grading", "The grading's id, which never changes; blinded, a stand-in")
PRIMARY = Column("primary", "Whether this is the grading that counts for the run", type=FLAG)
BLIND = Column("blind", "Whether the grader could not see the configuration", type=FLAG)
FINDINGS_SHOWN = Column(
    "findings",
    "shown or withheld: whether the grader got a probe's findings; blank if there was no probe",
    for_probes=True,
)

_RUN_FIELDS = {
    each.name: Column(
        each.name, each.meaning, each.identifying, {str: TEXT, bool: FLAG}[each.shape]
    )
    for each in run_fields.IN_TABLE
}
# All between the factors and the measures. A new field comes last, so that no column moves.
AFTER_FACTORS = [
    Column(
        "score",
        "Weighted points, by the primary grading and decisions; blank if a mark is missing",
        type=NUMBER,
    ),
    Column("max_score", "The score of a run with the best outcome throughout", type=NUMBER),
    Column(
        "first_try_perfect",
        "Whether every criterion worked first try, or has the best outcome of another scale",
        type=FLAG,
        as_delivered="Whether every criterion has the best outcome",
    ),
    Column("first_try_failures", "Criteria that fell short of the best outcome", type=WHOLE),
    _for_corrections("corrections", "Messages sent; blank on a scale that has none", WHOLE),
    _for_corrections(
        "corrections_inferred", "Whether that count is inferred from imported marks", FLAG
    ),
    Column("left_out", "Why the run is not in run-level figures, if it is not"),
    _RUN_FIELDS["final"],
    Column("primary_grading", "The id of the grading that counts"),
    *_reworded(_spend("corrections included"), "corrections included", "in all"),
    *_spend("first delivery only", "delivery_"),
    *(column for name, column in _RUN_FIELDS.items() if name != "final"),
    Column(
        "contradicted_factors",
        "The factors whose level was not what ran. Reports count those levels as unknown",
        identifying=True,
    ),
]

MARKS = [
    RUN,
    Column("criterion", "The criterion's key"),
    GRADER,
    Column("outcome", "A key in the table outcomes, or not-judged; blank if missing"),
    Column("points", "The outcome's points, before the weight", type=NUMBER),
    Column("note", "The grader's note"),
    TASK,
    Column("layer", "The criterion's layer"),
    Column("weight", "The criterion's weight", type=NUMBER),
    Column("retired", "Whether the criterion is out of the figures", type=FLAG),
    GRADING,
    PRIMARY,
    BLIND,
    Column(
        "reason",
        "Why it is broken or not judged",
        as_delivered="Why it has the worst outcome, or is not judged",
    ),
    Column("blocked_by", "The criterion whose failure blocks this one"),
    _for_corrections("worked_in_the_end", "Whether it worked after further messages", FLAG),
    _for_corrections("regression", "Whether it failed after it had worked", FLAG),
    Column("revision", "The revision that it was marked on", type=WHOLE),
    Column("mode", "The launch mode that it was marked in"),
    Column("kind", "regular, repeat or calibration; only regular gradings are results"),
    _for_corrections(
        "first_delivery_only",
        "Whether the grader could send no corrections, so broken means failed",
        FLAG,
    ),
    Column("decided", "The outcome that an adjudicator chose for this run and criterion, if any"),
    FINDINGS_SHOWN,
    Column("assisted", "Whether a finding was on show for this mark", type=FLAG, for_probes=True),
    Column("finding_shown", "The first such: works, fails or unknown", for_probes=True),
    Column(
        "as_delivered",
        "worked, failed or unseen: what the grader saw of revision 0; blank if not on record",
        for_probes=True,
    ),
]

CORRECTIONS = [
    RUN,
    TASK,
    GRADER,
    GRADING,
    PRIMARY,
    Column(
        "submitted", "Whether the grading is submitted; only then does the message count", type=FLAG
    ),
    Column("number", "The message's number in its grading", type=WHOLE),
    Column("message", "What the grader wrote"),
    Column("criteria", "The keys of the criteria that it names, separated by commas"),
    Column("state", "sent or answered"),
    Column("route", "How it reached the agent"),
    Column("from_revision", "The revision that it was asked of", type=WHOLE),
    Column("to_revision", "The revision that it made, if any", type=WHOLE),
    Column("sent_at", "When it was sent, in UTC", type=TIME),
    Column("answered_at", "When the answer came, in UTC", True, type=TIME),
    *_spend("for this correction"),
]

RATINGS = [
    RUN,
    Column("rating", "The rating's key"),
    GRADER,
    Column("value", "From 1 to 5", type=WHOLE),
    TASK,
    GRADING,
    PRIMARY,
    BLIND,
]

EVIDENCE = [
    RUN,
    GRADING,
    Column("criterion", "The key of the criterion that was open"),
    Column("kind", "picture, step, console, request or download; blinded, there are no pictures"),
    Column("text", "What was done or seen, in words; the app itself reported it"),
    TASK,
    GRADER,
    PRIMARY,
    Column("submitted", "Whether the grading is submitted", type=FLAG),
    _for_corrections("round", "How many corrections had been answered by then", WHOLE),
    Column("revision", "The revision that was on show", type=WHOLE),
    Column("pane", "1 or 2; blank if it is about the whole app", type=WHOLE),
    # The gap between two rounds is the agent's timing.
    Column("at", "When, in UTC", True, type=TIME),
    Column("file", "The SHA-256 of a picture or a download, by which the API gives it", True),
    Column("content_type", "That file's type; a download is kept as text/plain", True),
]

FINDINGS = [
    RUN,
    Column("revision", "The revision that was tried; 0 is as delivered", type=WHOLE),
    Column("probe", "The probe's name"),
    Column("criterion", "The criterion's key"),
    Column("finding", "works, fails or unknown. It is never a mark"),
    Column("why", "What the probe saw, in its own words"),
    TASK,
    Column("grading", "The grading whose correction made the revision; blank for revision 0"),
    Column("probe_kind", "script, agent or outside"),
    Column("model_labelled", "Whether a model made the finding, as an agent's probe", type=FLAG),
    Column("probe_version", "The probe's version when it made the finding", type=WHOLE),
    Column("mode", "The launch mode that the revision was tried in, if it is known"),
    Column(
        "status",
        "Of the probe's latest work on the revision: done, not-started, probe-fault, "
        "environment-fault, queued or running",
    ),
    Column("seconds", "For all the revision's criteria, so each of its rows has it", True, NUMBER),
    Column("cost", "An agent's US dollars, likewise for all. No run's cost has it", True, NUMBER),
    Column("reworded", "Whether the probe was made for other words of the criterion", type=FLAG),
]

GRADINGS = [
    RUN,
    GRADER,
    GRADING,
    Column("kind", "regular, repeat or calibration; only regular ones are results"),
    Column("state", "open, submitted, passed-on or abandoned"),
    Column("imported", "Whether it was made elsewhere", type=FLAG),
    BLIND,
    Column(
        "handled_identifying_material", "Whether the grader uploaded an agent's files", type=FLAG
    ),
    Column(
        "could_tell",
        "Whether the grader reported that they could tell the configuration",
        type=FLAG,
    ),
    Column("could_tell_because", "What gave it away, in the grader's words", True),
    Column("guessed_factor", "The factor that the grader was asked to guess, if any", True),
    Column("guess", "The level that they guessed; blank beside a factor means no idea", True),
    FINDINGS_SHOWN,
]

HISTORY = [
    Column("at", "When, in UTC; blinded, the day only", type=TIME, blinded_type=TEXT),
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
    Column("revision", "The revision's number", type=WHOLE),
    Column("mode", "container or dev"),
    Column("status", "How it ended, or how far it has come; a finished grading's are stopped"),
    Column("diagnosis", "Why it failed"),
    Column("port", "The port on which the app served its pages", type=WHOLE),
    Column("contained", "False for a demo app that ran as a plain process", type=FLAG),
    Column("engine", "The engine and its version"),
    Column("platform", "The engine's system and processor"),
    Column("base_images", "Each base image's digest, as JSON"),
    Column("limits", "Memory, CPU, processes, log size and time, as JSON"),
    Column("outbound_network", "Whether the running app could reach other machines", type=FLAG),
    Column("recipe", "Dev mode's base image, commands and ports, as JSON"),
    Column("accommodations", "The accommodations that it ran with, as JSON"),
    Column("mappings", "What the preview had to adapt for this app, as JSON"),
    Column("services", "The services that ran beside the app, as JSON"),
    Column("http_status", "The status code of the app's first page", type=WHOLE),
]

ACCOMMODATIONS = [
    Column("kind", "port, variable, preparation or recipe"),
    Column("run", "The run that it was granted to; blank if to all"),
    Column("task", "The task that it was granted to; blank if to all, or to one run"),
    Column("name", "The variable's name, or the preparation step's image"),
    Column("value", "The port, the variable's value, the step's command, or the recipe as JSON"),
    Column("reason", "Why it was granted"),
    Column("granted_by", "Who granted it"),
    Column("granted_at", "When, in UTC", type=TIME),
    Column("withdrawn_at", "When it was withdrawn, if it was", type=TIME),
]

CRITERIA = [
    TASK,
    Column("criterion", "The criterion's key"),
    Column("title", "What is checked"),
    Column("layer", "Where its failures lie"),
    Column("weight", "What its points are multiplied by", type=NUMBER),
    Column("retired", "Whether it is out of the figures", type=FLAG),
    Column("depends_on", "The keys of the criteria that it needs, separated by commas"),
    Column("steps", "How it is checked, one step a line"),
    Column("passing", "An example of passing"),
    Column("failing", "An example of failing"),
]

OUTCOMES = [
    TASK,
    Column("outcome", "The outcome's key, as marks give it"),
    Column("label", "What graders see"),
    Column("points", "What it earns, before a criterion's weight", type=NUMBER),
    Column("rank", "1 for the best outcome of the task's scale", type=WHOLE),
]

CODEBOOK = [
    Column("table", "The table's name"),
    Column("column", "The column's name"),
    Column("type", "text, integer, number, boolean or time; in any of them, blank is unknown"),
    Column("meaning", "What the column holds"),
    Column("levels", "For a factor, its levels, as JSON", True),
]
