"""The files of an artifact that are no part of its pages, though a file server would show them.

A static server or a dev server gives out whatever lies in its folder, such as `/CLAUDE.md`.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from benchmark.artifacts import store
from benchmark.artifacts.models import Artifact
from benchmark.artifacts.stored_logs import logs_in
from benchmark.artifacts.trees import PACKAGES, folders_above
from benchmark.inputs import decode
from benchmark.transcripts.detect import SUFFIXES
from grading.preview.calls import Asked

ABSENT = b"no-such-file"
MOST_CODE_FILES = 2000
LONGEST_CODE_FILE = 1 << 20

# Files that agents keep for themselves. That one exists tells which agent it was.
AGENTS_OWN = re.compile(
    r"(^|/)(\.[^/]+/.*|memory-bank/.*|claude|agents?|gemini|qwen|replit|warp|crush|codex|opencode"
    r"|walkthrough|implementation_plan)(\.local)?\.mdc?$",
    re.I,
)
# What an earlier grader, or a harness, is known to leave behind.
VERDICT_NAME = re.compile(
    r"(^|/)(grading([_ -]?(results?|notes|report|sheet))?"
    r"|evaluation([_ -]?(results?|report|rubric))?"
    r"|(bug|qa|cost|grade)[_ -]?reports?|bugs|first[_ -]?run|iterations?[_ -]?log|score[_ -]?sheet"
    r"|verdicts?)([_ -]?\d+)?\.(md|markdown|txt|rst|adoc)$",
    re.I,
)
_SETTINGS = re.compile(r"(^|/)\.env(\.[^/]+)?$")
_PROSE = re.compile(r"\.(md|markdown|rst|adoc)$|(^|/)readme(\.txt)?$", re.I)
_SERVED = re.compile(r"(^|/)(public|static|assets|www|dist|build|templates|views|\.well-known)/")
_FOR_TOOLS = re.compile(
    r"(^|/)(package(-lock)?\.json|[^/]*\.lock|pnpm-[^/]*\.yaml|(docker|container|make|proc)file[^/]*"
    r"|(docker-)?compose[^/]*\.ya?ml|(pyproject|cargo)\.toml|requirements[^/]*\.txt|go\.(mod|sum)"
    r"|opencode\.jsonc?|[^/]*\.sh)$",
    re.I,
)
_UNSEEN = re.compile(
    r"(^|/)(\.[^/]+|(?P<tests>tests?|__tests__|e2e)|licen[cs]e)(/|$)"
    r"|(^|/)(grading|evaluation|bug|qa)[_-]?(results|report)\.(html?|json|csv)$"
    r"|\.(test|spec)\.\w+$|\.log$|(^|/)(playwright|vitest|jest)\.config\.",
    re.I,
)
_CODE = re.compile(r"\.(html?|[cm]?[jt]sx?|vue|svelte|astro|ejs|hbs|php|py|json)$", re.I)
_PATH_IN_CODE = re.compile(r"""(?<=["'`])[\w ./*${}@-]{1,200}(?=["'`?#])""")
_FETCHED = re.compile(r"""\bfetch\(\s*["'`](?:[\w./-]{0,99}/)?([\w.-]{1,99})["'`]""")
_SHOWS_MARKDOWN = re.compile(r"""[*}"'`]\.md["'`]|\b(docsify|vitepress|vuepress)\b""")


class Kind(Enum):
    PRIVATE = auto()  # Settings, an agent's notes or a verdict.
    FETCHED = auto()  # Such a file, which a page of the app loads.
    PROSE = auto()
    FOR_TOOLS = auto()
    UNSEEN = auto()


def kind_by_path(path: str) -> Kind | None:
    """None for what the app may show."""
    if _SETTINGS.search(path) or AGENTS_OWN.search(path) or VERDICT_NAME.search(path):
        return Kind.PRIVATE
    if _SERVED.search(path):
        return None
    patterns = {Kind.PROSE: _PROSE, Kind.FOR_TOOLS: _FOR_TOOLS, Kind.UNSEEN: _UNSEEN}
    return next((kind for kind, pattern in patterns.items() if pattern.search(path)), None)


@dataclass(frozen=True)
class Withheld:
    files: dict[str, Kind]
    addresses: dict[str, Kind]  # Each file's, for any folder that a server may take for its root.
    listings: set[str]  # Likewise, of the folders whose list of files would name one.

    def refuses(self, asked: Asked, *, lists_folders: bool) -> bool:
        """A page may load any but prose and private files, so that no guess breaks an app."""
        path = _path_of(asked)
        if _is_by_a_person(asked):
            return path in self.addresses or (lists_folders and path in self.listings)
        return self.addresses.get(path) in (Kind.PRIVATE, Kind.PROSE)


def may_be_refused(asked: Asked) -> bool:
    """Most requests are passed on with no look at the artifact."""
    path = _path_of(asked)
    may_be_a_log = path.lower().endswith(SUFFIXES) and _is_by_a_person(asked)
    return bool(path and (asked.scope["path"].endswith("/") or kind_by_path(path) or may_be_a_log))


def _is_by_a_person(asked: Asked) -> bool:
    is_from_a_page = asked.note or asked.header("referer") or asked.header("sec-fetch-mode")
    return asked.is_navigation or not is_from_a_page


@lru_cache(maxsize=256)  # An artifact never changes.
def withheld_of(artifact: Artifact) -> Withheld:
    entries = [e for e in store.entries(artifact) if PACKAGES.isdisjoint(e.path.split("/"))]
    kinds = {entry.path: kind_by_path(entry.path) for entry in entries}
    logs = logs_in(artifact).unused
    kinds |= {path: kinds[path] or Kind.UNSEEN for path in logs}
    named, fetched, shows_markdown = set[str](), set[str](), False
    code = [each for each in entries if _CODE.search(each.path)] if any(kinds.values()) else []
    for entry in code[:MOST_CODE_FILES]:
        is_own = not kinds[entry.path] and ".config." not in entry.path
        if is_own or entry.path.endswith("package.json"):
            text = decode(store.read(entry, LONGEST_CODE_FILE))
            shows_markdown = shows_markdown or bool(_SHOWS_MARKDOWN.search(text))
            fetched |= set(_FETCHED.findall(text))
            for path in _PATH_IN_CODE.findall(text) if is_own else ():
                *folders, name = path.split("/")
                named |= {name, *(f"{folder}/" for folder in folders)}

    def is_named(path: str) -> bool:
        tests = (found := _UNSEEN.search(path)) and found["tests"]
        return posixpath.basename(path) in named or bool(tests and f"{tests}/" in named)

    # One document that the app shows may lead to any other.
    shows_markdown |= any(kind == Kind.PROSE and is_named(path) for path, kind in kinds.items())
    files = {
        path: kind
        for path, kind in kinds.items()
        if kind == Kind.PRIVATE
        or (kind and not is_named(path) and not (kind == Kind.PROSE and shows_markdown))
    }
    # A server's code names its own .env, so only a page's own fetch counts for these.
    files |= {p: Kind.FETCHED for p in files if posixpath.basename(p) in fetched}
    shown = {end for path in kinds.keys() - files.keys() for end in _endings(path)}
    addresses = {
        end: kind
        for path, kind in files.items()
        for end in _endings(path)
        if end not in shown and (kind_by_path(end) or path in logs)
    }
    folders = {each for path in files for each in folders_above(path)}
    listed = (each for each in folders if f"{each}/index.html" not in kinds)
    return Withheld(files, addresses, {end for each in listed for end in _endings(each)})


def _path_of(asked: Asked) -> str:
    """As a file server reads it. Vite gives out any file under /@fs."""
    return re.sub(r"^(@fs/+)?app/", "", posixpath.normpath(f"/{asked.scope['path']}").lstrip("/"))


def _endings(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))
