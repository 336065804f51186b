"""A Harbor job's folder: each trial is a run of its task."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from benchmark.artifacts import harness_files
from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.intake import Contents, sort_delivery
from benchmark.artifacts.limits import ARTIFACT_LIMITS, IMPORT_LIMITS
from benchmark.artifacts.locations import MOST_READ, Packed, Place, unreadable
from benchmark.artifacts.trees import File, Tree, walk
from benchmark.inputs import decode
from benchmark.studies.spend import Spend
from benchmark.transcripts.detect import detect_file
from benchmark.transcripts.parsers.values import count, dollars, less, obj, objs, plus
from benchmark.transcripts.parsing import parse_file
from benchmark.transcripts.reading import Reading
from benchmark.transcripts.records import Json, parse
from benchmark.transcripts.repeats import is_same_conversation
from benchmark.wording import some
from grading.exchange.imports.harnesses import values
from grading.exchange.imports.harnesses.values import MINUTES, text
from grading.exchange.imports.parsed import HarnessTask, ParsedImport, ParsedRun
from grading.exchange.imports.shapes import Shape
from grading.exchange.progress import counted

REWARD = "reward"
DEEPEST = 4
# The endings that Harbor puts down to the agent. Any other error is the harness's or a provider's.
AGENTS_OWN = {
    "AgentSafetyRefusalError",
    "AgentTimeoutError",
    "ContentPolicyViolationError",
    "ContextLengthExceededError",
    "ContextWindowExceededError",
    "NonZeroAgentExitCodeError",
    "OutputLengthExceededError",
    "OutputTokenExceededError",
}


@dataclass
class Trial:
    folder: Shape
    result: Json  # Empty if it never finished.
    config: Json

    @property
    def steps(self) -> list[Json]:
        """A trial with several steps keeps for each what another keeps at its top."""
        return objs(self.result.get("step_results")) or [self.result]

    @property
    def rewards(self) -> dict[str, float]:
        given = obj(self.result, "verifier_result", "rewards").items()
        pairs = ((text(name).lower(), values.number(value)) for name, value in given)
        return {name: value for name, value in pairs if value is not None}

    @property
    def settings(self) -> Json:
        return obj(self.config, "agent", "kwargs")

    def folders(self, name: str) -> list[Place]:
        steps = (f"steps/{text(each.get('step_name'))}/" for each in self.steps)
        paths = [name, *(step + name for step in steps if ".." not in step)]
        return [
            found for path in paths if (found := self.folder.place.find(path)) and not found.file
        ]


def trials_in(top: Shape, parsed: ParsedImport) -> list[Trial]:
    """Those of a job, or of a folder of jobs. None if loose trials lie among plain runs."""
    trials, problems, skipped, waiting = [], [], [], [(top, False)]
    has_job = has_app = False
    for folder, is_in_job in waiting:
        result, config = (_head(folder, name) for name in ("result.json", "config.json"))
        is_job = "n_total_trials" in result or "job_name" in config
        # Harbor writes to `jobs` in the project that it is run from.
        is_alone = not folder.above or len(folder.above.inside) == 1
        is_project = is_alone and any(each.name == "jobs" for each in folder.inside)
        if "trial_name" in result and "task_name" in result:
            trials.append(Trial(folder, result, obj(result, "config") or config))
        elif "trial_name" in config and (is_in_job or "result.json" in folder.files):
            if damaged := folder.files.get("result.json"):
                problems.append(
                    f"{damaged.label}: this is not a trial's result. Copy it again, whole, or "
                    "delete it to import the trial as unfinished."
                )
            trials.append(Trial(folder, {}, config))
        elif is_in_job or folder.place.file:
            skipped.append(folder.place.label)
        elif (folder.is_app or (folder.above and folder.code)) and not (is_job or is_project):
            has_app = True
            skipped.append(folder.place.label)
        elif folder.depth < DEEPEST:
            waiting += [(each, is_job) for each in folder.inside]
        has_job |= is_in_job and bool(trials)
    if has_app and not has_job:
        return []
    if trials:
        parsed.problems += problems
        if skipped:
            parsed.warnings.append(f"Skipped, since they are not Harbor's trials: {some(skipped)}.")
    return trials


def _head(folder: Shape, name: str) -> Json:
    place = folder.files.get(name)
    is_readable = place and place.file and place.file.size <= MOST_READ
    return obj(parse(decode(place.read()))) if place and is_readable else {}


def read_trials(trials: list[Trial], scratch: Scratch, parsed: ParsedImport) -> list[ParsedRun]:
    names = Counter(trial.folder.name for trial in trials)
    rewards = Counter(name for trial in trials for name in trial.rewards)
    main = REWARD if REWARD in rewards or len(rewards) < 2 else rewards.most_common(1)[0][0]
    runs, excluded = [], []
    for trial in counted(trials, "Reading trials", parsed.progress):
        run, above = _run(trial), trial.folder.above
        if above and names[run.name] > 1:
            run.name = f"{above.name}-{run.name}"
        measures = trial.rewards
        if len(rewards) == 1:  # Harbor takes a lone value for the reward, whatever its name.
            measures = dict.fromkeys([REWARD], *measures.values()) if measures else {}
        failed, fault = _ending(trial)
        if failed and not fault and not measures:
            measures[main] = 0.0  # Or the agent's worst trials would drop out of its mean.
        if (minutes := _minutes(trial)) is not None:
            measures.setdefault(MINUTES, minutes)
        run.fields["measures"] = measures
        # A lead may have taken an earlier import's run back into the figures.
        if fault and run.name not in parsed.task_of:
            run.fields["excluded_because"] = fault
            excluded.append(run.name)
        with parsed.noting_problems():
            _read_files(trial, run, scratch)
        runs.append(run)
    _tell_providers_apart(runs, trials)
    values.add_settings(runs, [trial.settings for trial in trials], parsed.factors)
    if excluded:
        parsed.warnings.append(
            "These trials are excluded from the figures, since they did not finish or ended in an "
            f"error that was not the agent's: {some(excluded)}."
        )
    if any(main in run.fields["measures"] for run in runs):
        parsed.harness_measure = parsed.harness_measure or main
    # An agent such as the oracle has no model, and a factor that no run has is only in the way.
    known = {factor for run in runs for factor, level in run.levels.items() if level}
    for run in runs:
        run.levels = {factor: level for factor, level in run.levels.items() if factor in known}
    return runs


def _tell_providers_apart(runs: list[ParsedRun], trials: list[Trial]) -> None:
    """One model from two providers is two levels."""
    providers = [text(obj(t.result, "agent_info", "model_info").get("provider")) for t in trials]
    pairs = {(run.levels["model"], name) for run, name in zip(runs, providers, strict=True) if name}
    sources = Counter(model for model, _ in pairs)
    for run, provider in zip(runs, providers, strict=True):
        if provider and sources[run.levels["model"]] > 1:
            run.levels["model"] = f"{provider}/{run.levels['model']}"


def _run(trial: Trial) -> ParsedRun:
    agent, asked = obj(trial.result, "agent_info"), obj(trial.config, "agent")
    model = text(obj(agent, "model_info").get("name"))
    levels = {
        "model": model or text(asked.get("model_name")).split("/", 1)[-1],
        "agent": text(agent.get("name")) or text(asked.get("name")),
    }
    task = obj(trial.config, "task")
    folder = PurePosixPath(text(task.get("path")).replace("\\", "/")).name
    title = text(trial.result.get("task_name")) or text(task.get("name")) or folder
    title = title or trial.folder.name.partition("__")[0]
    run = ParsedRun(trial.folder.name, trial.folder.place.label, levels=levels)
    run.harness_task = HarnessTask(title, (title.rpartition("/")[2],))
    return run


def _ending(trial: Trial) -> tuple[bool, str]:
    """Whether it ended in an error, and why it is excluded if that was not the agent's."""
    if not trial.result:
        return True, "Harbor did not finish this trial."
    errors = [
        found for each in (trial.result, *trial.steps) if (found := obj(each, "exception_info"))
    ]
    for error in errors:
        kind, ruled = text(error.get("exception_type")), obj(error, "policy_override")
        is_valid = ruled.get("has_valid_reward")
        if not (kind in AGENTS_OWN if is_valid is None else is_valid):
            # Its message is left out: it may quote a command with a key in it.
            return True, f"Harbor ended this trial with {kind[:100] or 'an error'}."
    return bool(errors), ""


def _minutes(trial: Trial) -> float | None:
    """The agent's own time, without the environment's build and the tests, where that is kept."""
    spans = [span for step in trial.steps if (span := obj(step, "agent_execution"))]
    if not spans and not obj(trial.result, "exception_info"):
        spans = [trial.result]
    found = [values.minutes_between(s.get("started_at"), s.get("finished_at")) for s in spans]
    return sum(filter(None, found)) if found and None not in found else None


def _read_files(trial: Trial, run: ParsedRun, scratch: Scratch) -> None:
    for place in reversed(trial.folders("artifacts")):
        run.contents = sort_delivery(_app_in(place), scratch)
        if run.contents.entries:
            break
    try:
        logs, reading = _transcripts(trial)
        run.contents.take_transcripts(logs)
    except OSError as error:
        raise unreadable(str(error.filename or run.source), error) from error
    run.delivery = _spend(trial, reading)


def _app_in(artifacts: Place) -> Place:
    """Without Harbor's list of what it collected, its logs, and the folder that every trial has."""
    tree = Tree(artifacts.tree(ARTIFACT_LIMITS))
    try:
        if harness_files.is_manifest(tree.get("manifest.json")):
            del tree["manifest.json"]
    except OSError as error:
        raise unreadable(artifacts.label, error) from error
    if isinstance(logs := tree.get("logs"), Tree):
        names = (name for name in logs if name not in harness_files.COLLECTED_LOGS)
        tree["logs"] = Tree({name: logs[name] for name in names})
    if tree.get("logs") in ({}, {"artifacts": {}}):
        del tree["logs"]
    return Packed(artifacts.label, tree)


def _transcripts(trial: Trial) -> tuple[Contents, Reading]:
    """Nothing else is taken from the agent's folder, which also holds its sign-in."""
    sure, doubtful = dict[str, File](), dict[str, File]()
    for folder in trial.folders("agent"):
        start = folder.label.removeprefix(trial.folder.place.label).replace("\\", "/").strip("/")
        for path, item in walk(folder.tree(IMPORT_LIMITS), f"{start}/"):
            if isinstance(item, File) and (found := detect_file(item.location, path)):
                (sure if found.certain else doubtful)[path] = item
    files = sure or doubtful
    read = {path: parse_file(file.location) for path, file in files.items()}
    # Harbor converts the agent's own log. Where nothing shows that the two are one, one is kept.
    converted = {path for path in read if read[path].format == "atif"}
    own = read.keys() - converted
    if not any(is_same_conversation(read[a], read[b]) for a in converted for b in own):
        has_session = any(not read[path].is_printed for path in own)
        for path in converted if has_session else own if converted else ():
            del read[path]
    contents = Contents()
    for path in read:
        contents.add_transcript(path, files[path])
    return contents, Reading(list(read.values()))


def _spend(trial: Trial, reading: Reading) -> Spend:
    """What Harbor reports. It is left blank where the transcripts say the same in more detail."""
    whole = obj(trial.result, "agent_result")
    parts = [whole] if whole else [obj(step, "agent_result") for step in trial.steps]
    given, cached, output = (
        plus(*(count(part.get(f"n_{kind}_tokens")) for part in parts))
        for kind in ("input", "cache", "output")
    )
    costs = [cost for part in parts if (cost := dollars(part.get("cost_usd"))) is not None]
    cost, tokens = sum(costs) if costs else None, reading.bill.tokens
    reported = Spend(cost, less(given, cached), output, cached)
    if not tokens.known:
        return reported
    agree = given is None or (tokens.context, tokens.output) == (given, output)
    if cost is None:
        # An agent's own log may have subagents' calls that Harbor's sum lacks.
        is_fuller = reading.format != "atif" and tokens.context >= (given or 0)
        return Spend() if agree or is_fuller else reported
    # Harbor's figure is then the program's own, which the transcripts can correct.
    told = [total.cost for file in reading.files for total in file.totals]
    is_told = any(math.isclose(cost, each or 0) for each in (reading.reported_cost, *told))
    if cost and is_told and tokens.context >= (given or 0):
        return Spend()
    if not agree:
        return reported
    return replace(
        reported,
        input_tokens=tokens.input_uncached,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
