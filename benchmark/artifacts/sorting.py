"""Decides what in a delivery is the app's. Only what surely is not is taken out."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmark.artifacts import agent_files, harness_files, trees
from benchmark.artifacts.limits import Limits, Tally
from benchmark.artifacts.mentions import words_of
from benchmark.artifacts.references import References, folder_name, speaks_of_a_run, text_of
from benchmark.artifacts.removals import Reason, wrapping
from benchmark.artifacts.trees import Clutter, File, Item, Link, Tree, folders_above, walk
from benchmark.inputs import BadInput, decode
from benchmark.transcripts.detect import UNREAD, Detection, detect_file, detect_unread
from benchmark.wording import some

SHEET_NAME = "evaluation_rubric.md"
REMOTE_ADDRESSES = re.compile(  # Git's logs quote the commands that fetched.
    r"(^|/)\.(git|hg|jj)/((?!refs/)[^/]+/)*?(config(\.\w+)?|hgrc|FETCH_HEAD|logs)(?=/|$)"
)
NAMED_AS_TRANSCRIPT = re.compile(r"transcript|trajector|\.traj\b", re.IGNORECASE)
ONLY_A_CHAT = "its name does not say 'transcript'"
FOR_APP_DATA = re.compile(  # A word in a folder's name.
    r"fixtures?|tests?|testdata|specs?|e2e|mocks?|samples?|examples?|demos?|seeds?"
    r"|data|public|static|assets|resources|src"
)
TOP_OF_AN_APP = re.compile(
    r"dockerfile|package\.json|pyproject\.toml|requirements\.txt|index\.html"
    r"|(docker-)?compose\.ya?ml",
    re.IGNORECASE,
)
IN_A_VENV = {"bin", "scripts", "lib", "lib64", "include", "share", "etc", "man", "pyvenv.cfg"}
IN_A_VENV |= {"cachedir.tag"}
REASONS = {
    **dict.fromkeys(trees.VERSION_CONTROL, Reason.VERSION_CONTROL),
    **dict.fromkeys(trees.CACHES, Reason.CACHE),
    "node_modules": Reason.PACKAGES,
}

Items = dict[str, Item]  # By path.


@dataclass(frozen=True)
class Taken:
    path: str
    reason: Reason
    items: Items  # Empty if it is not to be kept.


class Sorting:
    """Paths are the delivery's own, with the folders that wrap the app."""

    def __init__(self, tree: Tree, label: str, limits: Limits) -> None:
        self.kept: Items = {}  # Files, links and folders.
        self.spared: set[str] = set()  # Those that look like an agent's or a tool's, and stay.
        self.taken: list[Taken] = []
        self.transcripts: dict[str, File] = {}
        self.unused_logs: set[str] = set()  # The transcripts, and chats that only may be one.
        self.sheets: dict[str, File] = {}
        self.warnings: list[str] = []
        self._label, self._limits, tally = label, limits, Tally(limits)
        self._items = dict(_without_environments(tree))
        self._logs: dict[str, tuple[File, Detection]] = {}
        self._inspects: dict[str, File] = {}
        self._settings: dict[str, File] = {}  # An agent's, outside its folder.
        self._agents: dict[str, Items] = defaultdict(dict)  # By the agent's folder.
        self._files = {p: i for p, i in self._items.items() if isinstance(i, File | Link)}
        sessions = agent_files.session_folders(self._files)
        self._agent_folder = partial(agent_files.folder_of, sessions=sessions)
        for item in self._files.values():
            tally.add(label, item.size if isinstance(item, File) else 0)
        self._take_harbors()
        for path, item in self._files.items():
            self._first_look(path, item)

        self._app = References({p: i for p, i in self.kept.items() if isinstance(i, File)})
        self.root = wrapping(self.kept)
        self._root_is_sure = any(TOP_OF_AN_APP.fullmatch(p[len(self.root) :]) for p in self.kept)
        self._sort_logs()
        self._sort_inspects()
        self._sort_settings()
        for folder, items in self._agents.items():
            self._sort_agent_folder(folder, items)
        for path, each in self._items.items():
            if isinstance(each, Clutter):
                self._sort_clutter(path, each)
        self._sort_folders()

    @property
    def outer(self) -> str:
        """The folders that wrap the app together with its transcripts and sheets."""
        paths = [*self._files, *(e.path for e in self.taken if e.reason == Reason.HARNESS)]
        return wrapping([*paths, f"{self.root}file"] if self.kept else paths)

    def _take_harbors(self) -> None:
        """They are only listed, since they may hold keys. Transcripts among them are read."""
        apps = (p[: -len(_name(p))] for p in self._files if TOP_OF_AN_APP.fullmatch(_name(p)))
        if not (theirs := harness_files.harbors_own(self._items, tuple(apps))):
            return
        for path in theirs:
            item = self._items[path]
            log = detect_file(item.location, path) if isinstance(item, File) else None
            if not (log and log.certain):
                del self._items[path]
                self._files.pop(path, None)
        for path in dict.fromkeys(theirs.values()):
            self._take(path, Reason.HARNESS)
        self.warnings.append(
            f"{self._label}: Harbor's own files are left out. To have each trial as a run, with "
            "its model and reward, import the job's folder by itself."
        )

    def _sort_inspects(self) -> None:
        for path, file in self._inspects.items():
            if self._may_be_the_apps(path) and self._why_log_stays(path, Detection(""), set()):
                self._spare({path: file})
            else:
                self._take(path, Reason.HARNESS, {path: file})
                self.warnings.append(
                    f"{self._label}: {path} is an Inspect log, and is left out. To have its "
                    "samples as runs, import it by itself."
                )

    def _sort_settings(self) -> None:
        for path, file in self._settings.items():
            doubtful = Detection(UNREAD, certain=False)
            if self._may_be_the_apps(path) and self._why_log_stays(path, doubtful, set()):
                self._spare({path: file})
            else:
                self._take(path, Reason.SIGN_IN)

    def _first_look(self, path: str, item: File | Link) -> None:
        if isinstance(item, Link) and not item.target:
            self._take(path, Reason.SPECIAL)
        elif isinstance(item, File) and _is_sheet(path, item):
            self.sheets[path] = item
            self._take(path, Reason.SHEET, {path: item})
        elif isinstance(item, File) and harness_files.is_inspects_log(path, item):
            self._inspects[path] = item
        elif isinstance(item, File) and (found := self._as_a_log(path, item)):
            self._logs[path] = item, found
        elif folder := self._agent_folder(path):
            self._agents[folder][path] = item
        elif isinstance(item, File) and agent_files.IN_NO_FOLDER.fullmatch(_name(path)):
            self._settings[path] = item
        else:
            self.kept[path] = item

    def _as_a_log(self, path: str, file: File) -> Detection | None:
        if found := detect_file(file.location, path):
            return found
        found = detect_unread(file.location, path)
        # The rest of an agent's folder is left out anyway, and its keys must not be stored.
        if found and self._agent_folder(path):
            return None if found.by_name or agent_files.may_hold_a_key(path) else found
        return found

    def _take(self, path: str, reason: Reason, items: Items | None = None) -> None:
        self.taken.append(Taken(path, reason, items or {}))

    def _spare(self, items: Items) -> None:
        self.kept |= items
        self.spared |= items.keys()

    def _may_be_the_apps(self, path: str) -> bool:
        # Code that lies all in `src` is run from the folder above.
        start = self.root if self._root_is_sure else re.sub(r"(?<![^/])src/$", "", self.root)
        return bool(self._app.files) and (
            path.startswith(start) or self._app.climb_to(path, self.root)
        )

    def _sort_logs(self) -> None:
        by_name, unread = defaultdict(set), []
        for path in self._files if self._logs else ():
            by_name[_name(path)].add(folder_name(path))
        for path, (file, found) in self._logs.items():
            namesakes = by_name[_name(path)]
            why = self._may_be_the_apps(path) and self._why_log_stays(path, found, namesakes)
            if not why or self._app.were_written_in(file):
                self.transcripts[path] = file
                self.unused_logs.add(path)
                self._take(path, Reason.TRANSCRIPT, {path: file})
                if found.format == UNREAD:
                    unread.append(f"{path} ({found.agent})" if found.agent else path)
                continue
            self._spare({path: file})
            if why == ONLY_A_CHAT:
                self.unused_logs.add(path)
            if not found.by_name:
                is_chat = found.format == "messages"
                what = "a list of chat messages" if is_chat else "in an agent's log format"
                self.warnings.append(
                    f"{self._label}: {path} is {what}, and stays in the artifact as the app's own "
                    f"data, because {why}. If it is the agent's, move it out of the app's folder, "
                    "or give it as the run's transcript."
                )
        if unread:
            self.warnings.append(
                f"{self._label}: First Try cannot read the format of {some(unread)}. What looks "
                "like an agent's log is left out of the artifact and kept as a transcript, but "
                "gives no tokens or cost. If it is the app's own, put it back on the run's page."
            )

    def _why_log_stays(self, path: str, found: Detection, namesakes: set[str]) -> str:
        if folder := self._agent_folder(path):
            return "the app's code names it" if self._app.name_inside(folder, path) else ""
        if self._app.name_file(path, namesakes):
            return "the app's code names it"
        if found.certain and speaks_of_a_run(_name(path)):
            return ""
        is_inside, within = path.startswith(self.root), path.removeprefix(self.root)
        if any(
            self._app.name_folder(each, path)
            for each in folders_above(path)
            if not self.root.startswith(f"{each}/")
        ):
            return "the app's code names its folder"
        words = words_of(posixpath.dirname(within))
        if is_inside and self._app.code and any(map(FOR_APP_DATA.fullmatch, words)):
            return "it lies among the app's data or tests"
        if is_inside and found.format == "messages" and not NAMED_AS_TRANSCRIPT.search(path):
            return ONLY_A_CHAT
        return ""

    def _sort_agent_folder(self, folder: str, items: Items) -> None:
        may_stay = self._may_be_the_apps(folder)
        is_anyones = may_stay and agent_files.ANYONES_FOLDER.fullmatch(_name(folder))
        theirs: Items = {}
        doubtful = []
        for path, item in items.items():
            is_named = may_stay and self._app.name_inside(folder, path)
            is_usual = not is_anyones or agent_files.AGENTS_KEEP.fullmatch(path[len(folder) + 1 :])
            is_apps = is_anyones and (
                is_named or agent_files.ANYONES_SETTINGS.fullmatch(_name(path))
            )
            is_sign_in = agent_files.SIGN_IN.fullmatch(_name(path))
            if is_sign_in or (agent_files.SETTINGS.search(path) and not is_apps):
                self._take(path, Reason.SIGN_IN)
                if is_named:
                    self.warnings.append(
                        f"{self._label}: the app's code names {path}, which is not stored, because "
                        "it may hold an agent's key. If it is the app's, move it to another folder."
                    )
            elif is_named or not is_usual or (is_anyones and self._app.name_folder(folder, path)):
                self._spare({path: item})
                doubtful += [path] if is_usual else []
            else:
                theirs[path] = item
        if doubtful:
            more = f" and {len(doubtful) - 3} more" if len(doubtful) > 3 else ""
            self.warnings.append(
                f"{self._label}: the artifact keeps {', '.join(doubtful[:3])}{more} from an "
                "agent's folder, because the app's code reads there. Check that this does not "
                "tell graders which agent made the app."
            )
        if len(theirs) > 1 and self.spared.isdisjoint(items):
            self._take(folder, Reason.AGENT, theirs)
        else:
            for path, item in theirs.items():
                self._take(path, Reason.AGENT, {path: item})

    def _sort_clutter(self, path: str, clutter: Clutter) -> None:
        name, parent = _name(path), path[: -len(_name(path))]
        is_litter = name in trees.SYSTEM_FILES or name.startswith("._")
        reason = Reason.SYSTEM if is_litter else REASONS.get(name, Reason.ENVIRONMENT)
        small = dict(walk(clutter.small, parent)) if clutter.small else {}
        small = self._without_remotes(small)
        # Packages are looked for in the folders above, with no path in the code.
        is_near = self._may_be_the_apps(path) or (self._app.files and not self._root_is_sure)
        if is_near and not self._agent_folder(path):
            try:
                choices = list(self._needed_of(path, clutter))
            except BadInput:
                choices, reason = [], Reason.TOO_LARGE
            for needed, is_whole in choices:
                if self._has_room_for(needed):
                    self._spare(self._without_remotes(needed))
                    if not is_whole:
                        self._take(path, Reason.PACKAGES, small)
                    return
                reason = Reason.TOO_LARGE
        has_files = any(isinstance(item, File) for item in small.values())
        # An environment leads to programs on the machine that made it, so it is of no use here.
        self._take(path, reason, small if has_files and reason != Reason.ENVIRONMENT else {})

    def _without_remotes(self, items: Items) -> Items:
        """Lists the files of version control in which an address may have a password."""
        found = {path: match for path in items if (match := REMOTE_ADDRESSES.search(path))}
        listed = {each.path for each in self.taken} if found else set()
        for path in {path[: match.end()] for path, match in found.items()} - listed:
            self._take(path, Reason.SIGN_IN)
        return {path: item for path, item in items.items() if path not in found}

    def _needed_of(self, path: str, clutter: Clutter) -> Iterator[tuple[Items, bool]]:
        """What the app needs of it, and whether that is all. Any later choice is smaller."""
        app, name = self._app, _name(path)
        above = [f"{folder}/" for folder in folders_above(path)] + [""]
        if name == "site-packages":
            is_needed = not any(f"{folder}pyvenv.cfg" in self._items for folder in above)
        elif name in ("desktop.ini", "Thumbs.db"):
            is_needed = app.name_file(path, set())
        else:
            is_needed = name in app.copied_names
        if is_needed or (name == "node_modules" and app.run_node_without_installing):
            yield _whole(path, clutter), True
        elif name == "node_modules":
            can_be_installed = any(f"{folder}package.json" in self._items for folder in above)
            names = app.loaded_packages | (set() if can_be_installed else app.imported_packages)
            whole = _whole(path, clutter) if names else {}
            if used := [folder for each in names if (folder := f"{path}/{each}") in whole]:
                if not can_be_installed or (clutter.small and not any(map(_is_compiled, whole))):
                    yield whole, True
                if packages := _with_dependencies(used, whole):
                    yield packages, False

    def _has_room_for(self, items: Items) -> bool:
        files = [item for item in (*self.kept.values(), *items.values()) if type(item) is not Tree]
        size = sum(item.size for item in files if isinstance(item, File))
        return len(files) <= self._limits.files and size <= self._limits.size

    def _sort_folders(self) -> None:
        """One that held only what is taken out goes with that, unless the app names it."""
        folders = {path: item for path, item in self._items.items() if isinstance(item, Tree)}
        for path, folder in folders.items():
            if not folder and not path.startswith(self.root) and not self._agent_folder(path):
                if self._may_be_the_apps(path) and self._app.name_folder(path):
                    self._spare({path: folder})
                else:
                    self._take(path, Reason.OUTSIDE, {path: folder})
        self.root = wrapping(self.kept)
        emptied = _above(path for path in self._files if path not in self.kept)
        in_use = _above(self.kept)
        for path, folder in folders.items():
            if not self.kept or not path.startswith(self.root):
                continue
            is_theirs = path in emptied or self._agent_folder(path)
            if path in in_use or not is_theirs or self._app.name_folder(path):
                self.kept[path] = folder
            elif not folder:
                self._take(path, Reason.AGENT, {path: folder})


def _without_environments(tree: Tree, prefix: str = "") -> Iterator[tuple[str, Item]]:
    """As `walk`, but a Python environment of any name is clutter."""
    for name, item in sorted(tree.items()):
        if isinstance(item, Tree) and _is_environment(item):
            yield prefix + name, Clutter(None, partial(Tree, {name: item}))
        else:
            yield prefix + name, item
            if isinstance(item, Tree):
                yield from _without_environments(item, f"{prefix}{name}/")


def _is_environment(folder: Tree) -> bool:
    """One that was made in the app's own folder is not, since that has the app too."""
    if "pyvenv.cfg" not in folder:
        return "conda-meta" in folder
    return all(name.lower() in IN_A_VENV or name.startswith(".") for name in folder)


def _whole(path: str, clutter: Clutter) -> Items:
    items: Items = {}
    for inner, item in walk(clutter.small or clutter.read_whole(), path[: -len(_name(path))]):
        items |= _whole(inner, item) if isinstance(item, Clutter) else {inner: item}
    return items


def _with_dependencies(packages: list[str], whole: Items) -> Items:
    """Leaves out compiled packages, which no page loads and an install makes for its machine."""
    needed: Items = {}
    while packages:
        package = packages.pop()
        item = whole.get(package)
        if package in needed or item is None:
            continue
        inside = dict(walk(item, f"{package}/")) if isinstance(item, Tree) else {}
        if any(map(_is_compiled, inside)):
            continue
        needed |= {package: item, **inside}
        if isinstance(item, Link):  # As pnpm lays them out.
            packages.append(posixpath.normpath(f"{posixpath.dirname(package)}/{item.target}"))
        shelves = [each for each in folders_above(package) if _name(each) == "node_modules"]
        names = _dependencies(inside.get(f"{package}/package.json"))
        packages += [f"{shelf}/{name}" for shelf in shelves for name in names]
    return needed


def _dependencies(description: Item | None) -> list[str]:
    try:
        fields = json.loads(text_of(description)) if isinstance(description, File) else {}
        return [*fields.get("dependencies", ()), *fields.get("peerDependencies", ())]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return []


def _is_compiled(path: str) -> bool:
    return path.endswith(".node")


def _above(paths: Iterable[str]) -> set[str]:
    return {folder for path in paths for folder in folders_above(path)}


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _is_sheet(path: str, file: File) -> bool:
    name = _name(path).lower()
    if name.startswith(SHEET_NAME) or not name.endswith(".md"):
        return name.startswith(SHEET_NAME)
    with file.location.open("rb") as content:
        head = decode(content.read(8192)).lower()
    return "model name" in head and "rating (1-3)" in head
