"""What each column of a table means: as the lead says, or else as its name and values suggest.

A lead says so in the preview, or in a study file's `[columns.KIND]`. Each table that is read leaves
a plain record in `ParsedImport.mappings`, from which the preview makes its form.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import PurePath
from typing import Any

import tomli_w

from benchmark.artifacts.locations import Place
from benchmark.inputs import BadInput, storable
from benchmark.studies.scales import NOT_JUDGED, Scale
from benchmark.wording import some
from grading.exchange.imports.parsed import ParsedImport
from grading.exchange.tables import Table, read_table
from grading.exchange.text import LONGEST_HEADING, column_key, folded

KINDS = {
    "tasks": "Tasks",
    "runs": "Runs",
    "factors": "Factors",
    "grades": "Grades",
    "ratings": "Ratings",
    "findings": "Findings",
}
IGNORE = "ignore"
PLAIN = {"factor", "marks", "values"}  # What a column of any name means unless it shows otherwise.
MOST_SHOWN = 120  # Columns of one table. With six tables, a form stays within Django's limit.
MOST_WORDS = 20
SAMPLES, LONGEST_SAMPLE, SAMPLED_ROWS = 4, 70, 200


@dataclass(frozen=True)
class Meaning:
    name: str  # As a study file gives it.
    label: str
    # Separated by spaces, the surest first. Its own name comes before them all.
    headings: str = ""
    many: bool = False  # Whether several columns may have it.

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.headings.split())


IGNORED = Meaning(IGNORE, "Not read", many=True)


def chosen_for(kind: str, parsed: ParsedImport) -> dict[str, str]:
    """By heading. The preview overrules a study file."""
    given = parsed.columns.get(kind, {}) | parsed.choices.get("columns", {}).get(kind, {})
    return {folded(heading): meaning for heading, meaning in given.items()}


def read_for(kind: str, place: Place, parsed: ParsedImport, keys: Iterable[str]) -> Table:
    """Its header has one of `keys` or a heading that the lead maps, or else looks like one."""
    named = [*keys, *filter(None, map(column_key, chosen_for(kind, parsed)))]
    return read_table(place.read(), place.label, named, any_header=True)


def heading_key(heading: str) -> str:
    """`totalCostUsd`, `Total cost USD` and `total_cost_usd` are one heading."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:LONGEST_HEADING])
    return column_key(spaced).rstrip("?.")


def mostly(values: list[str], fits: Callable[[str], object]) -> bool:
    sample = values[:: len(values) // SAMPLED_ROWS + 1]
    return 2 * sum(bool(fits(value)) for value in sample) > len(sample)


class Columns:
    """It starts with the lead's choices. A reader then guesses the rest, and calls `settle`."""

    def __init__(
        self, kind: str, table: Table, meanings: Iterable[Meaning], parsed: ParsedImport
    ) -> None:
        self.kind, self.table, self._parsed = kind, table, parsed
        self._meanings = {each.name: each for each in (*meanings, IGNORED)}
        self.keys = [heading_key(heading) for heading in table.headings]
        self.meaning: dict[int, str] = {}
        self._problems: list[str] = []
        self._samples: dict[int, list[str]] = {}
        places = {folded(heading): at for at, heading in enumerate(table.headings) if heading}
        for heading, meaning in chosen_for(kind, parsed).items():
            if meaning not in self._meanings:
                self._problems.append(
                    f"{table.source}: the column '{heading}' cannot be read as '{meaning}'. "
                    f"Use {', '.join(self._meanings)}."
                )
            elif heading in places:
                self.meaning[places[heading]] = meaning
        self.chosen = set(self.meaning)
        if absent := [name for name in parsed.columns.get(kind, {}) if folded(name) not in places]:
            parsed.warnings.append(
                f"{table.source}: [columns.{kind}] names columns that are not here: {some(absent)}."
            )

    @property
    def open(self) -> list[int]:
        """The columns that have no meaning yet."""
        return self.table.other_columns(self.meaning)

    def all(self, meaning: str) -> list[int]:
        return sorted(at for at, name in self.meaning.items() if name == meaning)

    def one(self, meaning: str) -> int | None:
        return next(iter(self.all(meaning)), None)

    def sample(self, column: int) -> list[str]:
        """Different values: the first ones, and others from all over the table."""
        if column not in self._samples:
            rows = self.table.rows
            first = islice(filter(None, (row.text(column) for row in rows)), SAMPLED_ROWS)
            spread = (row.text(column) for row in rows[:: len(rows) // SAMPLED_ROWS + 1])
            self._samples[column] = list(dict.fromkeys(filter(None, (*first, *spread))))
        return self._samples[column]

    def take(self, meaning: str, candidates: Iterable[int]) -> None:
        """Gives the meaning to the first of them, unless a column has it already."""
        many = self._meanings[meaning].many
        if many or self.one(meaning) is None:
            free = (at for at in candidates if at not in self.meaning)
            self.meaning |= dict.fromkeys(free if many else islice(free, 1), meaning)

    def named(self, headings: str, among: Collection[int] | None = None) -> list[int]:
        """In the order of the headings. A field of an inner object also goes by its last name."""
        columns = self.open if among is None else [at for at in self.open if at in among]
        whole = [at for name in headings.split() for at in columns if self.keys[at] == name]
        return whole + [
            at for name in headings.split() for at in columns if self.keys[at].endswith(f".{name}")
        ]

    def take_ours(self, *meanings: str) -> None:
        """The columns that have a meaning's own name. Two of them are for the lead to settle."""
        for name in meanings:
            if self._meanings[name].many or self.one(name) is None:
                self.meaning |= {at: name for at in self.open if self.keys[at] == name}

    def take_named(self, *meanings: str, among: Collection[int] | None = None) -> None:
        for name in meanings:
            self.take(name, self.named(f"{name} {self._meanings[name].headings}", among))

    def settle(self, missing: Iterable[str] = (), **shown: Any) -> None:
        """Leaves the record for the preview. Raises what is `missing`, and what is wrong."""
        table, problems = self.table, self._problems
        self.meaning |= dict.fromkeys(self.open, IGNORE)
        for name, meaning in self._meanings.items():
            if not meaning.many and len(twins := self.all(name)) > 1:
                first, second = (table.headings[at] for at in twins[:2])
                problems.append(
                    f"{table.source}: two columns both mean '{name}': '{first}' and '{second}'. "
                    f"Rename one, {self.cure}."
                )
        problems += [f"{table.source}: {each}, {self.cure}." for each in missing]
        self._parsed.mappings.append(self._record(is_sound=not problems) | shown)
        if problems:
            raise BadInput(*problems)

    @property
    def cure(self) -> str:
        return f"or say what the columns mean, in the preview or under [columns.{self.kind}]"

    def warn_of_unread(self, spared: Collection[int] = ()) -> None:
        unread = [at for at in self.all(IGNORE) if at not in self.chosen and at not in spared]
        if names := [self.table.headings[at] for at in unread if self.sample(at)]:
            self._parsed.warnings.append(
                f"{self.table.source}: these columns are not read: {some(names, 20)}."
            )

    def _record(self, *, is_sound: bool) -> dict[str, Any]:
        # Of a very wide table, the columns that are like most others are the ones left off.
        alike = max(self._meanings, key=lambda name: len(self.all(name)))
        by_need = sorted(self.meaning, key=lambda at: (self.meaning[at] == alike, at))
        columns = [
            {
                "heading": self.table.headings[at],
                "meaning": self.meaning[at],
                "samples": _samples(self.sample(at)),
            }
            for at in sorted(by_need[:MOST_SHOWN])
        ]
        # A column under our own name for it needs no line in a study file.
        said = {
            self.table.headings[at]: self.meaning[at]
            for at in sorted(by_need[:MOST_SHOWN])
            if at in self.chosen or self.keys[at] != self.meaning[at]
        }
        return {
            "kind": self.kind,
            "title": KINDS[self.kind],
            "source": self.table.source,
            "is_sound": is_sound,
            "needs_a_look": not is_sound or self.kind == "tasks" or not {*said.values()} <= PLAIN,
            "columns": columns,
            "more_columns": len(by_need[MOST_SHOWN:]),
            "meanings": [[each.name, each.label] for each in self._meanings.values()],
            "said": list(said.items()),  # PostgreSQL keeps no order of keys.
        }


class Words:
    """What the lead says that a table's own words for outcomes mean. Its columns come first."""

    def __init__(self, parsed: ParsedImport) -> None:
        given = parsed.words | parsed.choices.get("marks", {})
        self._meanings = {folded(word): outcome for word, outcome in given.items()}
        self._record, self._shown = parsed.mappings[-1], set[str]()

    def meaning_of(self, text: str) -> str:
        return self._meanings.get(folded(text), "") if self._meanings else ""

    def show(self, word: str, outcome: str, scale: Scale) -> None:
        """Has the preview ask about it. `outcome` is blank if it means none yet."""
        is_new = folded(word) not in self._shown and len(self._shown) < MOST_WORDS
        if is_new and len(word) <= LONGEST_SAMPLE:
            self._shown.add(folded(word))
            outcomes = [[key, scale.label(key)] for key in (*scale.keys, NOT_JUDGED)]
            entry = {"word": word, "meaning": outcome, "meanings": outcomes}
            self._record.setdefault("words", []).append(entry)
            self._record["needs_a_look"] = True
            self._record["is_sound"] &= bool(outcome)


def _samples(values: list[str]) -> list[str]:
    """As many as fit on a line."""
    lengths = accumulate(map(len, values[:SAMPLES]))
    fitting = [text for text, end in zip(values, lengths, strict=False) if end <= LONGEST_SAMPLE]
    return fitting or [f"{text[: LONGEST_SAMPLE - 1]}…" for text in values[:1]]


def choices_from(
    posted: Mapping[str, Any], mappings: list[dict[str, Any]], earlier: dict[str, Any]
) -> dict[str, Any]:
    """`earlier` with what the preview's form changes. A guess that is left stays a guess."""
    columns = {kind: dict(chosen) for kind, chosen in earlier.get("columns", {}).items()}
    words = dict(earlier.get("marks", {}))
    for number, mapping in enumerate(mappings):
        for at, each in enumerate(mapping.get("words", [])):
            if (outcome := posted.get(f"word-{number}-{at}")) in dict(each["meanings"]):
                words[each["word"]] = outcome
        for at, column in enumerate(mapping["columns"]):
            meaning = posted.get(f"column-{number}-{at}")
            if meaning in dict(mapping["meanings"]) and meaning != column["meaning"]:
                columns.setdefault(mapping["kind"], {})[column["heading"]] = meaning
    choices = earlier | ({"columns": columns} if columns else {})
    choices |= {"marks": words} if words else {}
    scale = posted.get("scale") or posted.get("outcomes")
    # Else reading again for another reason would change the scale of the study's own tasks.
    if scale and not any(each.get("is_guessed") and each["scale"] == scale for each in mappings):
        choices["scale"] = storable(scale.strip()[:2000])
    return choices


def as_toml(
    mappings: list[dict[str, Any]],
    files: Mapping[str, str],
    folders: str,
    graders: Mapping[str, str] | None = None,
    probe: str = "",
) -> str:
    """A study file that reads an upload's `files`, which go by what each is given as."""
    content: dict[str, Any] = {each["kind"]: PurePath(each["source"]).name for each in mappings}
    path = files.get("path", "")
    if path and path not in content.values() and not path.lower().endswith(".toml"):
        content.setdefault("runs", path)
    if folders:
        content["folders"] = folders
    if probe:
        content["findings_probe"] = probe
    if graders:
        content["graders"] = graders
    if files.get("rubric"):
        content.setdefault("tasks", [{"rubric": files["rubric"]}])
    columns: dict[str, dict[str, str]] = {}
    for each in mappings:
        if each.get("scale"):
            content["scale"] = each["scale"]
        if words := {w["word"]: w["meaning"] for w in each.get("words", []) if w["meaning"]}:
            content["marks"] = words
        if each["said"]:
            columns.setdefault(each["kind"], {}).update(each["said"])
    return tomli_w.dumps(content | ({"columns": columns} if columns else {}))
