"""What a bundle adds to a study as a batch: its runs with all that is theirs, and no settings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

from benchmark.inputs import BadInput
from benchmark.probes.models import Probe
from benchmark.studies import labels
from benchmark.studies.actions import joining, level_key
from benchmark.studies.models import Level, Study
from benchmark.studies.near_misses import near_misses
from benchmark.studies.spend import CostSource
from benchmark.wording import some
from grading.blinding import terms
from grading.exchange.bundles import parts
from grading.exchange.bundles.checking import Contents
from grading.exchange.bundles.rubrics import fit_rubrics
from grading.exchange.bundles.storing import Additions
from grading.exchange.bundles.values import Record
from grading.scoring.models import Miss

# They would change how the study's own runs are graded, shown or counted.
SETTINGS = ("checks", "prices", "released_documents", "calibrations", "repeats")
MOST_DIFFERENCES = 40
LONGEST_RUN, LONGEST_PLAN = 200, 60
LONGEST_PROBE_NAME = 60
OUTDATED = 0  # No probe has this version, so its findings count as those of an earlier one.


class Batch(Additions):
    """It reads the study as it is now, and writes nothing."""

    def __init__(self, contents: Contents, study: Study, name: str, label: str) -> None:
        super().__init__(contents, name)
        self._study, self._label = study, label
        self._joining = {"priority": 0} | joining(study, name)
        self._changes: dict[str, dict[int, Record]] = defaultdict(dict)  # By part and record.
        self.renamed: dict[str, str] = {}
        self.gradings_left_out = 0
        self.former_levels: list[tuple[str, bool]] = []  # Names that graders must not see.
        self.warnings = [text for text, own in contents.incoming.warnings.items() if own]
        self._choose_runs()
        if self.count("runs"):
            self._match_rubrics()
            self._name_runs()
            self._merge_factors()
            self._choose_the_rest()
        self._follow_links()
        self._warn_of_work_left_out()

    def adapted(self, part: str, number: int, record: Record) -> Record:
        if part == "runs":
            record |= self._joining
        elif part == "usages" and CostSource.OWN_PRICES in record["cost_source"]:
            record["from_transcripts"] = False  # Those prices stay behind.
        return record | self._changes[part].get(number, {})

    def _choose_runs(self) -> None:
        held = set(self._study.runs.values_list("uid", flat=True))
        self._skip("runs", (run["uid"] in held for run in self.contents.records("runs")))
        names = {name for _, run in self.numbered("runs") for name in run["measures"]}
        try:
            labels.check_room(self._study, names)
        except BadInput as error:
            raise BadInput(f"{self._label}: {error}") from None

    def _skip(self, part: str, flags: Iterator[bool]) -> None:
        self.skipped[part] |= {number for number, flag in enumerate(flags, 1) if flag}

    def _match_rubrics(self) -> None:
        wanted = {run["task"] for _, run in self.numbered("runs")}
        fit = fit_rubrics(self.contents, self._study, wanted)
        if fit.differences:
            more = len(fit.differences[MOST_DIFFERENCES:])
            raise BadInput(
                f"{self._label}: its rubrics differ from those of '{self._study.slug}', so its "
                "marks would not mean the same. Make them agree, or import it as a new study.",
                *(f"{self._label}, {each}" for each in fit.differences[:MOST_DIFFERENCES]),
                *[f"{self._label}: there are {more:,} more differences."] * bool(more),
            )
        if fit.lesser:
            self.warnings.append(
                f"The bundle differs in: {'; '.join(fit.lesser[:10])}"
                f"{f'; and {len(fit.lesser) - 10:,} more' * (len(fit.lesser) > 10)}. "
                "The study keeps its own."
            )
        self.matched |= fit.matched
        self.skipped["tasks"] = set(range(1, self.contents.counts["tasks"] + 1)) - wanted

    def _name_runs(self) -> None:
        ours = {name.casefold() for name in self._study.runs.values_list("name", flat=True)}
        names = {number: run["name"] for number, run in self.numbered("runs")}
        taken = ours | {name.casefold() for name in names.values()}
        for number, name in names.items():
            if name.casefold() in ours:
                self.renamed[name] = _free(name, f" ({self.name}{{}})", LONGEST_RUN, taken)
                self._changes["runs"][number] = {"name": self.renamed[name]}
        if self.renamed:
            self.warnings.append(
                "The study has other runs with the same names, so these get the batch's name "
                f"added: {some(list(self.renamed.values()))}. If they are the same attempts, "
                "they will count twice."
            )

    def _merge_factors(self) -> None:
        ours, theirs = list(self._study.factors.all()), dict(self.numbered("factors"))
        # Present names come first, and two factors never become one.
        for spellings in (lambda factor: [factor.name], lambda factor: factor.aliases):
            free = (each for each in ours if each.pk not in self.matched["factors"].values())
            by_name = {level_key(name): each for each in free for name in spellings(each)}
            for number, record in self.numbered("factors"):
                found = by_name.get(level_key(record["name"]))
                if found and found.pk not in self.matched["factors"].values():
                    self.matched["factors"][number] = found.pk
                    theirs[number]["name"] = found.name
        taken = {level_key(name) for each in ours for name in (each.name, *each.aliases)}
        for number, record in self.numbered("factors"):
            aliases = [name for name in record["aliases"] if level_key(name) not in taken]
            self._changes["factors"][number] = {"aliases": aliases}
        self._merge_levels(theirs)
        if (new := [each["name"] for _, each in self.numbered("factors")]) and (
            self._study.runs.exists()
        ):
            self.warnings.append(f"The study's own runs have no level of: {some(new)}.")
        if lacking := [e.name for e in ours if e.pk not in self.matched["factors"].values()]:
            self.warnings.append(f"The bundle's runs have no level of: {some(lacking)}.")

    def _merge_levels(self, factors: dict[int, Record]) -> None:
        ours = list(Level.objects.filter(factor__study=self._study))
        known = {(e.factor_id, level_key(name)): e for e in ours for name in e.aliases}
        known |= {(e.factor_id, level_key(e.name)): e for e in ours}
        self.levels = {factor["name"]: [] for factor in factors.values()}
        new: dict[int, list[str]] = defaultdict(list)
        for number, record in enumerate(self.contents.records("levels"), 1):
            factor = factors[record["factor"]]
            pk = self.matched["factors"].get(record["factor"], 0)
            aliases = [name for name in record["aliases"] if (pk, level_key(name)) not in known]
            if level := known.get((pk, level_key(record["name"]))):
                self.matched["levels"][number] = level.pk
                of_a_model = "model" in " ".join([factor["name"], *factor["aliases"]]).casefold()
                self.former_levels += [(name[: terms.LONGEST], of_a_model) for name in aliases]
            else:
                self._changes["levels"][number] = {"aliases": aliases}
                new[record["factor"]].append(record["name"])
            self.levels[factor["name"]].append(level.name if level else record["name"])
        for number, pk in self.matched["factors"].items():
            own = [each.name for each in ours if each.factor_id == pk]
            self.warnings += [
                f"'{one}' and '{other}' may be one level of {factors[number]['name']}. They are "
                "kept apart; merge them on the study's Factors page if they are."
                for one, other in near_misses([*own, *new[number]])
                if (one in own) != (other in own)
            ]

    def _choose_the_rest(self) -> None:
        study, records = self._study, self.contents.records
        for part in SETTINGS:
            self._skip(part, (True for _ in records(part)))
        # What leads did to the other study did not happen to this one.
        self._skip("history", (not each for each in self.contents.links["history", "grading"]))
        self._skip("accommodations", (not each["run"] for each in records("accommodations")))
        if reasons := [
            f"a {each['kind']} ({each['reason']})"
            for each in records("accommodations")
            if not (each["run"] or each["withdrawn_at"])
        ]:
            self.warnings.append(
                f"Accommodations for a whole task or study are not added: {some(reasons)}. Grant "
                "them here if the apps need them."
            )
        chosen = {terms.fold(text) for text in study.term_choices.values_list("text", flat=True)}
        choices = records("masking_terms")
        self._skip(
            "masking_terms", (e["exempt"] or terms.fold(e["text"]) in chosen for e in choices)
        )
        removed = set(study.removed_levels.values_list("name", "of_a_model"))
        former = ((each["name"], each["of_a_model"]) for each in records("removed_levels"))
        self._skip("removed_levels", (each in removed for each in former))
        self.former_levels = [each for each in self.former_levels if each not in removed]
        other = next(records("study"))
        if deleted := other["deleted_graded_runs"]:
            self.warnings.append(f"Graded runs that the other study had deleted: {deleted:,}.")
        if other["simulated"] and not study.simulated:
            raise BadInput(
                f"{self._label}: its runs are simulated, and would pass for real ones in "
                f"'{study.slug}'. Import it as a new study."
            )
        self._choose_plans()
        self._choose_probes()
        self._choose_seals()

    def _choose_plans(self) -> None:
        """They come as the record of how their runs were randomised, with nothing left to do."""
        made = self.contents.links["planned_runs", "run"]
        self._skip("planned_runs", (not run or run in self.skipped["runs"] for run in made))
        used = {each["plan"] for _, each in self.numbered("planned_runs")}
        self._skip("plans", (n not in used for n in range(1, self.contents.counts["plans"] + 1)))
        taken = {name.casefold() for name in self._study.plans.values_list("name", flat=True)}
        for number, plan in self.numbered("plans"):
            name = _free(plan["name"], "{}", LONGEST_PLAN, taken)
            definition = plan["definition"] | {"name": name}
            self._changes["plans"][number] = {"name": name, "definition": definition}

    def _choose_probes(self) -> None:
        """One that the study lacks comes paused, and is only measured."""
        links, gone = self.contents.links, self.skipped["runs"]
        runs = links["revisions", "run"]
        tried = zip(links["probings", "probe"], links["probings", "revision"], strict=True)
        used = {probe for probe, revision in tried if runs[(revision or 0) - 1] not in gone}
        self._skip("probes", (n not in used for n in range(1, self.contents.counts["probes"] + 1)))
        ours = list(Probe.objects.filter(task__study=self._study))
        taken: dict[int, set[str]] = defaultdict(set)
        for each in ours:
            taken[each.task_id].add(each.name.casefold())
        joined: dict[int, tuple[Probe, Record]] = {}
        for number, record in self.numbered("probes"):
            task = self.matched["tasks"][record["task"]]
            matched = self.matched["probes"].values()
            free = [each for each in ours if each.task_id == task and each.pk not in matched]
            if same := _same_probe(record, free):
                self.matched["probes"][number], joined[number] = same.pk, (same, record)
                continue
            name = _free(record["name"], "{}", LONGEST_PROBE_NAME, taken[task])
            self._changes["probes"][number] = {"name": name, "shown": False}
            self.warnings.append(
                f"The bundle's probe {record['name']} is none of the study's, so it is added as "
                f"{name}. It runs nothing by itself, and graders do not see its findings."
            )
        self._join_probes(joined)
        tasks = self.matched["tasks"].values()
        self.warnings += [
            f"The study's probe {each.name} will try the new runs that lack its findings, and its "
            "agent spends money on them. Pause it first if it should not."
            for each in ours
            if each.kind == Probe.Kind.AGENT and not each.paused and each.task_id in tasks
        ]

    def _join_probes(self, joined: dict[int, tuple[Probe, Record]]) -> None:
        for number, probing in self.numbered("probings"):
            if pair := joined.get(probing["probe"]):
                version = _version_in(*pair, probing)
                self._changes["probings"][number] = {"version": version}
        # What this study's graders see is for its own leads to decide.
        hidden = _hidden_for_good(probe for probe, _ in joined.values())
        for number, miss in self.numbered("misses"):
            if probe := self.matched["probes"].get(miss["probe"]):
                is_hidden = (probe, self.matched["criteria"].get(miss["criterion"])) in hidden
                self._changes["misses"][number] = {"decision": "hide" if is_hidden else ""}
                if not miss["grading"]:
                    self.skipped["misses"].add(number)

    def _choose_seals(self) -> None:
        """A seal comes only to keep a grading blind that is still open."""
        names = [each["username"].casefold() for each in self.contents.records("people")]
        seals = self._study.seals.values_list("person__username", "broken_at")
        is_broken = {name.casefold(): bool(at) for name, at in seals}
        at_work = set()
        for number, grading in self.numbered("gradings"):
            changes = self._changes["gradings"]
            if grading["debrief_due"]:  # It would ask this study's question.
                changes[number] = {"debrief_due": False}
            if grading["state"] == "open" and grading["grader"]:
                name = names[grading["grader"] - 1]
                if is_broken.get(name):
                    changes[number] = {"debrief_due": False, "blind": False}
                elif name not in is_broken and grading["run"] not in self.skipped["runs"]:
                    at_work.add(grading["grader"])
        theirs = self.contents.records("seals")
        self._skip("seals", (e["person"] not in at_work or bool(e["broken_at"]) for e in theirs))

    def _follow_links(self) -> None:
        """What belongs to a skipped record is skipped, and so is what only such ones name."""
        used: dict[str, set[int | None]] = {"people": set(), "artifacts": set()}
        for part in parts.PARTS:
            links = [(self.contents.links[part.name, name], to) for name, to in part.links.items()]
            for ids, other in links:
                if gone := self.skipped[other]:
                    self._skip(part.name, (each in gone for each in ids))
            for ids, other in links:
                if other in used:
                    skipped = self.skipped[part.name]
                    used[other] |= {each for n, each in enumerate(ids, 1) if n not in skipped}
        for name, numbers in used.items():
            self._skip(name, (n not in numbers for n in range(1, self.contents.counts[name] + 1)))

    def _warn_of_work_left_out(self) -> None:
        if not (held := len(self.skipped["runs"])):
            return
        ours = set(self._study.gradings.values_list("uid", flat=True))
        gradings = self.contents.records("gradings")
        lacking = sum(e["run"] in self.skipped["runs"] and e["uid"] not in ours for e in gradings)
        self.gradings_left_out = lacking
        if lacking or self.count("runs"):
            self.warnings.append(
                f"Runs that the study has already stay as they are: {held:,}."
                + f" Gradings of them that only the bundle has are not added: {lacking:,}."
                * bool(lacking)
            )


def _free(name: str, ending: str, longest: int, taken: set[str]) -> str:
    """The name with an ending, whose last `{}` takes a number if need be. It is then taken."""
    before, _, after = ending.rpartition("{}")
    endings = (f"{before}{f'-{number}' * (number > 1)}{after}" for number in count(1))
    names = (name[: longest - len(each)] + each for each in endings)
    free = next(each for each in names if each.casefold() not in taken)
    taken.add(free.casefold())
    return free


def _same_probe(record: Record, ours: Iterable[Probe]) -> Probe | None:
    """Figures of trust must not mix two probes' findings, so its work has to be the same."""
    name, work = record["name"].lower(), (record["script"], record["agent"])
    alike = [
        each
        for each in ours
        if (each.kind, each.script, each.agent) == (record["kind"], *work)
        and _without_limit(each.agent_settings) == _without_limit(record["agent_settings"])
    ]
    namesakes = [each for each in alike if each.name.lower() == name]
    if not any(work):  # Only the name tells, as it is or as an earlier batch had to number it.
        alike = [each for each in alike if each.name.lower().rstrip("0123456789") == f"{name}-"]
        alike *= record["kind"] != Probe.Kind.OUTSIDE
    return next(iter(namesakes + alike), None)


def _without_limit(settings: Record) -> Record:
    return {name: value for name, value in settings.items() if name != "most_dollars"}


def _version_in(probe: Probe, theirs: Record, probing: Record) -> int:
    return probe.version if probing["version"] == theirs["version"] else OUTDATED


def _hidden_for_good(probes: Iterable[Probe]) -> set[tuple[int, int]]:
    misses = Miss.objects.filter(probe__in=probes, decision=Miss.Decision.HIDE)
    return set(misses.values_list("probe", "criterion"))
