"""Which folders are the runs, and what the folders above them stand for.

A pattern such as `model/task/run` names each level of folders below the one that was given.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from benchmark.artifacts.sorting import SHEET_NAME
from benchmark.inputs import BadInput, storable
from benchmark.transcripts.model_names import recognise
from benchmark.wording import some
from grading.exchange.imports import finding
from grading.exchange.imports.parsed import ParsedImport
from grading.exchange.imports.shapes import COUNTED, DEEPEST, PARTS, Shape
from grading.exchange.text import tidy

CHOICE = "folders"
RUN, TASK, NOTHING = "run", "task", "-"
ONE_RUN = "."
APP_FILES = {"dockerfile", "package.json"}
TRIALS_FOLDERS = {"agent", "artifacts"}  # As in a Harbor trial that has no result.
WRAPPERS = re.compile(r"(.*[-_ ])?(runs|results|jobs|batch.*)|[\d_. -]+")
MOST_SHOWN = 4
MOST_LISTED = 200  # Of a level's folders, to show the next level by.
KNOWN_LEVELS = {
    "effort": re.compile(r"(none|minimal|low|medium|x?-?high|max)([-_ ]effort)?"),
    "agent": re.compile(
        r"claude[-_ ]code|codex([-_ ]cli)?|gemini[-_ ]cli|aider|cline|opencode|openhands"
        r"|cursor([-_ ](cli|agent))?|copilot([-_ ]cli)?|(mini[-_ ])?swe[-_ ]agent"
    ),
}


@dataclass
class Found:
    shape: Shape
    name: str
    task: str = ""
    levels: dict[str, str] = field(default_factory=dict)


def roles_in(pattern: object) -> list[str]:
    text = tidy(str(pattern)).lower().replace("\\", "/").strip("/")
    roles = [] if text == ONE_RUN else [part.strip() for part in text.split("/")]
    named = [role for role in roles if role != NOTHING]
    if not all(0 < len(role) <= 100 and role != ONE_RUN for role in roles):
        cause = "each level needs a name of 1 to 100 characters"
    elif len(roles) > DEEPEST:
        cause = f"there can be at most {DEEPEST} levels"
    elif len(set(named)) < len(named):
        cause = "two levels have one name"
    elif RUN in roles[:-1]:
        cause = f"only the last level can be '{RUN}'"
    else:
        return roles
    raise BadInput(
        f"The folders cannot be read as '{text[:200]}': {cause}. Write it like model/task/run, "
        f"with '{NOTHING}' for a level that stands for nothing, or '{ONE_RUN}' for one run."
    )


def pattern_from(posted: Mapping[str, Any], shown: dict[str, Any]) -> str:
    """What the preview's form says. Blank if it is left as it was shown, so a guess stays one."""
    levels = shown.get("levels", [])
    depths = {str(depth): depth for depth in range(len(levels) + 1)}
    if (depth := depths.get(posted.get("depth", ""))) is None:
        return ""
    given = [tidy(storable(posted.get(f"level-{at}", "")))[:200].lower() for at in range(depth)]
    roles = [name.replace("/", " ").replace("\\", " ") or NOTHING for name in given]
    if roles[-1:] == [NOTHING]:
        roles[-1] = RUN
    is_same = roles == [level["role"] for level in levels[: shown["depth"]]]
    return "" if is_same else "/".join(roles) or ONE_RUN


def surely_holds_runs(folder: Shape, named: Collection[str]) -> bool:
    return any(each.name in named or SHEET_NAME in each.files for each in folder.inside)


def is_one_run(folder: Shape, named: Collection[str]) -> bool:
    if surely_holds_runs(folder, named) or any(each.name in named for each in folder.pages):
        return False
    if folder.files.keys() & APP_FILES or (SHEET_NAME in folder.files and not folder.inside):
        return True
    if "config.json" in folder.files and {each.name for each in folder.inside} >= TRIALS_FOLDERS:
        return True
    if not all(each.is_part for each in folder.inside):
        return folder.has_both_ends
    return folder.is_app or (bool(folder.code) and not folder.has_pages_as_runs)


class Layout:
    """`top` is what a pattern counts from, and `start` is inside any folders that wrap the runs."""

    def __init__(self, top: Shape, start: Shape, named: Collection[str], parsed: ParsedImport):
        self._top, self._start, self._parsed = top, start, parsed
        self._named = {*named, *parsed.task_of}
        self._tasks = finding.Tasks.of(parsed)
        self.is_chosen = bool(parsed.choices.get(CHOICE))
        if self.is_chosen:
            self._describe([], DEEPEST)  # So that a pattern which is refused can be changed.
            roles = roles_in(parsed.choices[CHOICE])
            self._describe(roles)
            shapes = self._at_depth(len(roles))
        else:
            shapes = [start] if is_one_run(start, named) else self._guessed()
            roles = self._guessed_roles(shapes)
            self._describe(roles)
            self._explain(shapes, roles)
        self.runs = self._found(shapes, roles)

    def _level(self, folder: Shape) -> list[Shape]:
        """What a folder of runs holds."""
        is_named = any(each.name in self._named for each in folder.pages)
        is_loose = self.is_chosen and all(each.is_part for each in folder.inside)
        if folder.pages and (folder.has_pages_as_runs or is_loose):
            return folder.pages
        return [*folder.inside, *(folder.pages if is_named else [])]

    def _at_depth(self, depth: int) -> list[Shape]:
        shapes = [self._top]
        for _ in range(depth):
            if short := [each.place.label for each in shapes if not self._level(each)]:
                self._parsed.warnings.append(
                    f"Skipped, since they hold no folder, archive or page: {some(short)}."
                )
            shapes = [inner for each in shapes for inner in self._level(each)]
        return shapes

    def _guessed(self) -> list[Shape]:
        shapes = self._level(self._start)
        while groups := [
            each for each in shapes if each.name not in self._named and each.holds_runs(self._tasks)
        ]:
            apps = {each for each in shapes if self._stays(each)} - set(groups)
            is_doubtful = not any(each.has_counted_runs(self._tasks) for each in groups)
            if len(groups) < len(apps) + is_doubtful:
                self._parsed.warnings.append(
                    "Each of these is read as one run, like the folders beside it, though it "
                    f"may hold several: {some([each.place.label for each in groups])}."
                )
                break
            if idle := [e.place.label for e in shapes if not e.has_work and e not in apps]:
                self._parsed.warnings.append(f"Skipped, since they hold no app: {some(idle)}.")
            shapes = [
                inner
                for each in shapes
                if each.has_work or each in apps
                for inner in ([each] if each in apps else self._level(each))
            ]
        return shapes

    def _stays(self, shape: Shape) -> bool:
        """Whether it is a run, even if the folders beside it hold runs."""
        inner = self._level(shape)
        is_lone = len(inner) == 1 and not inner[0].is_part
        return shape.name in self._named or (shape.has_work and (shape.is_app or not is_lone))

    def _guessed_roles(self, shapes: list[Shape]) -> list[str]:
        paths = [_path(each) for each in shapes]
        depth, wrappers = max(map(len, paths), default=1), self._start.depth
        are_counted = depth > wrappers and all(COUNTED.fullmatch(path[-1]) for path in paths)
        if depth <= wrappers + 1 and not are_counted:
            return [*[NOTHING] * depth, RUN][1:]
        names = [{path[at] for path in paths if len(path) == depth} for at in range(depth)]
        roles = [NOTHING] * wrappers
        for each in names[wrappers:]:
            role = self._role_of(each)
            roles.append("" if role in roles else role)
        self._name_wrappers(_path(self._start), roles)
        if roles[-1] != TASK and len(paths) > len({tuple(path[:-1]) for path in paths}):
            roles[-1] = roles[-1] if roles[-1] == "model" else RUN
        roles[-1] = roles[-1] or RUN
        # A study that has its tasks, or gets one from score sheets, gets no more by a guess.
        has_tasks = self._parsed.rubrics or self._parsed.tasks
        has_sheets = any(SHEET_NAME in each.files for each in shapes)
        spare = ["model"] if has_tasks or has_sheets else ["model", TASK]
        spare = [role for role in spare if role not in roles]
        return [
            role or (spare.pop(0) if spare else f"folder {at - wrappers}")
            for at, role in enumerate(roles, 1)
        ]

    def _name_wrappers(self, wrappers: list[str], roles: list[str]) -> None:
        """Next month's folder often holds one model or one task, which looks like a wrapper."""
        for at, name in reversed(list(enumerate(wrappers))):
            role = self._role_of({name})
            is_plain = PARTS.fullmatch(name.lower()) or WRAPPERS.fullmatch(name.lower())
            if not (role or is_plain) and "model" in self._parsed.factors and all(roles[:-1]):
                role = "model"
            if role and role not in roles:
                roles[at] = role

    def _role_of(self, names: set[str]) -> str:
        if 2 * sum(name in self._tasks for name in names) > len(names):
            return TASK
        for role, form in KNOWN_LEVELS.items():
            if all(form.fullmatch(name.lower()) for name in names):
                return role
        is_model = [
            recognise(name) and not re.search(r"(run|trial)\W?\d+$", name) for name in names
        ]
        return "model" if all(is_model) else ""

    def _explain(self, shapes: list[Shape], roles: list[str]) -> None:
        label, warnings = self._start.place.label, self._parsed.warnings
        if shapes == [self._start]:
            warnings.append(f"{label}: this is itself an app, so it is read as one run.")
        elif set(roles) - {RUN, NOTHING}:
            warnings.append(
                f"{self._top.place.label}: its folders are read as {'/'.join(roles)}. To read them "
                "otherwise, change that in the preview, or pass --folders."
            )
        read = set(shapes)
        unread = [each.place.name for each in self._start.pages if each not in read]
        if unread and self._start not in read:
            warnings.append(f"{label}: these pages are not read as runs: {some(unread)}.")

    def _found(self, shapes: list[Shape], roles: list[str]) -> list[Found]:
        """A run goes by its own folder's name if that tells it from every other."""
        own = Counter(each.name for each in shapes)
        is_plain = roles[-1:] in ([RUN], [NOTHING]) and max(own.values(), default=0) < 2
        is_plain &= not any(map(COUNTED.fullmatch, own))
        found = []
        for shape in shapes:
            path = _path(shape)
            above = roles if len(path) == len(roles) else roles[: len(path) - 1]
            levels = dict(zip(above, path, strict=False))
            parts = [name for role, name in zip(roles, path[:-1], strict=False) if role != NOTHING]
            if own[shape.name] > 1 and self.is_chosen:
                parts = path[:-1]
            # A table may name a run with or without the folders that wrap them all.
            prefixes = (parts, *(path[at:-1] for at in range(self._start.depth + 1)))
            spellings = [mark.join([*each, shape.name]) for each in prefixes for mark in "-/_"]
            if own[shape.name] == 1:
                spellings.insert(0 if is_plain else len(spellings), shape.name)
            name = next((each for each in spellings if each in self._named), spellings[0])
            factors = {k: v for k, v in levels.items() if k not in (RUN, TASK, NOTHING)}
            found.append(Found(shape, name, levels.get(TASK, ""), factors))
        return found

    def _describe(self, roles: list[str], below: int = 1) -> None:
        """For the preview: each level's first names, down to some way below the runs."""
        levels, shapes = [], [self._top]
        for at in range(min(len(roles) + below, DEEPEST)):
            shapes = [inner for each in shapes[:MOST_LISTED] for inner in self._level(each)]
            if names := list(dict.fromkeys(each.name for each in shapes)):
                role = roles[at] if at < len(roles) else ""
                more = len(names) > MOST_SHOWN
                levels.append({"role": role, "names": names[:MOST_SHOWN], "more": more})
        depth = min(len(roles), len(levels))
        self._parsed.layout = {"top": self._top.name, "depth": depth, "levels": levels}


def _path(shape: Shape) -> list[str]:
    return [*_path(shape.above), shape.name] if shape.above else []
