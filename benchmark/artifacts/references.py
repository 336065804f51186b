"""What an app's own code says about the other files that came with it.

Prose, ignore lists and tools' settings name files that the app never opens, so they do not count.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice

from benchmark.artifacts.mentions import Mention, mentions_of, words_of
from benchmark.artifacts.trees import File, folders_above
from benchmark.inputs import open_text

LONGEST_FILE = 1 << 20
MOST_READ = 64 << 20
MOST_SAMPLES = 90
MOST_USES = 1000
MOST_SETTINGS = 20
LONGEST_LOG = 32 << 20
RUN_WORDS = {"transcript", "transcripts", "trajectory", "trajectories", "traj", "aider", "cline"}
RUN_WORDS |= {"antigravity", "claude", "codex", "copilot", "cursor", "gemini", "kiro", "opencode"}
RUN_WORDS |= {"openhands", "qwen", "swe", "windsurf"}

_PAGE = re.compile(r"\.(html?|s?css|[cm]?[jt]sx?|vue|svelte|astro|ejs|hbs|j(inja)?2|php)$", re.I)
_DOCKERFILE = re.compile(r"(^|[/.])(docker|container)file[^/]*(?<!ignore)$", re.I)
_OTHER_CODE = re.compile(
    r"\.(py|go|rb|rs|java|kt|cs|exs?|sh|conf)$|(^|/)(package\.json|\.env[^/]*|[^/]*compose[^/]*\.ya?ml)$",
    re.I,
)
_TOOL_SETTINGS = re.compile(r"(^|/)(\.?[\w-]+\.config|\.\w+rc)\.[cm]?[jt]s$", re.I)
_RUNS_AN_AGENT = re.compile(
    r"""\b(claude|gemini|qwen)["', ].{0,80}-(p|print|prompt|output-format)\b"""
    r"""|\b(codex["', ]{1,6}exec|opencode["', ]{1,6}(run|export|session)|cursor-agent)\b"""
    r"""|\b(copilot["', ].{0,80}-(p|prompt)|aider["', ].{0,80}-(m|message|model))\b"""
    r"""|\bmini(-swe-agent)?["', ].{0,200}-(t|task)\b"""
)
_APP_SETTINGS = re.compile(
    r"(^|/)(config/[\w.-]+|(app[._-]?)?(settings|config|options|manifest)([._-][\w.-]+)?)\.json$",
    re.I,
)
_COPY = re.compile(r"^(?:COPY|ADD) (?!.*--from)(.+) \S+$", re.I | re.M)
_INSTALLS = re.compile(r"\b(npm|pnpm|bun)\b.*\b(install|ci|i|add)\b|\byarn\b(?!.*\bstart\b)")
_RUNS_NODE = re.compile(r"^FROM .*\b(node|bun)", re.I | re.M)
_PACKAGE = r"((?:@[\w.-]+/)?\w[\w.-]*)"
_LOADS = re.compile(
    rf"""(?:["'`]|url\(|(?:src|href)=)[\w./${{}}-]{{0,200}}node_modules/{_PACKAGE}"""
)
_IMPORTS = re.compile(rf"""\b(?:require|import|from)[\s(]{{0,9}}["']{_PACKAGE}""")
_PLAIN_CODE = re.compile(r"[\w .,;:(){}\[\]=+*-]{30,}", re.ASCII)  # JSON escapes none of these.


class References:
    """Files are read when the first question is asked. Most deliveries raise none."""

    def __init__(self, files: dict[str, File]) -> None:
        self.files = files
        self._uses = cache(lambda name: list(islice(self._find_uses(name), MOST_USES)))

    @cached_property
    def code(self) -> dict[str, str]:
        code, room = {}, MOST_READ
        for path in sorted(self.files, key=lambda path: path.count("/")):
            file = self.files[path]
            is_code = _PAGE.search(path) or _OTHER_CODE.search(path) or _DOCKERFILE.search(path)
            if is_code and not _TOOL_SETTINGS.search(path) and file.size <= min(LONGEST_FILE, room):
                room -= file.size
                text = text_of(file)
                # The script that started the agent names its log too.
                if _PAGE.search(path) or not _RUNS_AN_AGENT.search(text):
                    code[path] = text
        return code

    @cached_property
    def _dockerfiles(self) -> list[str]:
        """With each instruction on one line, and single spaces."""
        texts = (text_of(file) for path, file in self.files.items() if _DOCKERFILE.search(path))
        joined = (re.sub(r"\\\r?\n", " ", text).splitlines() for text in texts)
        return ["\n".join(" ".join(line.split())[:1000] for line in lines) for lines in joined]

    @cached_property
    def _settings(self) -> dict[str, str]:
        """Those of whoever ran the agent speak of it or its transcript, and no code reads them."""
        found = (
            path for path in self.files if _APP_SETTINGS.search(path) and "/." not in f"/{path}"
        )
        texts = {path: text_of(self.files[path]) for path in islice(found, MOST_SETTINGS)}
        return {
            path: text
            for path, text in texts.items()
            if not speaks_of_a_run(text)
            or any(posixpath.basename(path) in code for code in self.code.values())
        }

    def _find_uses(self, name: str) -> Iterator[Mention]:
        for source, text in (self.code | self._settings).items():
            yield from mentions_of(name, source, text)

    def name_file(self, path: str, namesakes: set[str]) -> bool:
        """`namesakes` are the names of the folders with such a file, which could be meant."""
        folder, name = folder_name(path), posixpath.basename(path)
        others = namesakes - {"", folder}
        for use in self._uses(name):
            if said := re.search(r"(?<![\w$}.-])(\.?\w[\w.-]*)/$", use.lead):
                if said[1] == folder:
                    return True
            elif "." in name and (
                (folder and folder in use.text) or not any(o in use.text for o in others)
            ):
                return True
        return False

    def name_folder(self, folder: str, path: str = "") -> bool:
        """With a `path` in the folder, code that opens only something else there does not count."""
        return any(
            use.is_folder(folder) and (not path or use.may_lead_to(path[len(folder) + 1 :]))
            for use in self._uses(posixpath.basename(folder))
        )

    def name_inside(self, folder: str, path: str) -> bool:
        """Whether the code has the whole path, or opens the folder and quotes the rest."""
        rest = path[len(folder) :]
        quoted = re.compile(rf"""["'`}}]/?{re.escape(rest[1:])}["'`]""")
        return any(
            use.rest == rest
            if rest and use.rest.strip("/")
            else use.is_folder(folder) and (not rest or quoted.search(use.text))
            for use in self._uses(posixpath.basename(folder))
        )

    def climb_to(self, path: str, root: str) -> bool:
        """Whether the code reaches a path outside the app's root with `../`."""
        return any(
            use.climbs_to(posixpath.dirname(each), root)
            for each in (path, *folders_above(path))
            if not root.startswith(f"{each}/")
            for use in self._uses(posixpath.basename(each))
        )

    @cached_property
    def copied_names(self) -> set[str]:
        """Those that a Dockerfile asks for, so that the build would fail without them."""
        sources = (found for text in self._dockerfiles for found in _COPY.findall(text))
        return {name for each in sources for name in re.split(r"""[ /"',\[\]]+""", each)}

    @cached_property
    def run_node_without_installing(self) -> bool:
        """Then the image has only the packages that were delivered."""
        ignored = [text_of(f) for path, f in self.files.items() if path.endswith(".dockerignore")]
        return not any("node_modules" in text for text in ignored) and any(
            _RUNS_NODE.search(text) and _COPY.search(text) and not _INSTALLS.search(text)
            for text in self._dockerfiles
        )

    @cached_property
    def loaded_packages(self) -> set[str]:
        """Those that a page, style sheet or script reaches by a path into node_modules."""
        texts = (t for path, t in self.code.items() if "node_modules/" in t and _PAGE.search(path))
        return {name for text in texts for name in _LOADS.findall(text)}

    @cached_property
    def imported_packages(self) -> set[str]:
        texts = (text for path, text in self.code.items() if _PAGE.search(path))
        return {name for text in texts for name in _IMPORTS.findall(text)}

    def were_written_in(self, log: File) -> bool:
        """The log of the run that made the app quotes much of its code. A sample log does not."""
        samples = self._samples
        text = text_of(log, LONGEST_LOG) if len(samples) >= 3 else ""
        return sum(sample in text for sample in samples) >= max(3, len(samples) / 4)

    @cached_property
    def _samples(self) -> list[str]:
        samples: list[str] = []
        for text in self.code.values():
            runs = {run.strip() for run in _PLAIN_CODE.findall(text) if re.search("[(=]", run)}
            longest = sorted(runs, key=lambda run: (-len(run), run))[:3]
            samples += [run[:200] for run in longest if len(run) >= 30]
            if len(samples) >= MOST_SAMPLES:
                break
        return list(set(samples))


def speaks_of_a_run(text: str) -> bool:
    """Whether it says "transcript" or names an agent."""
    return bool(RUN_WORDS & (words_of(text) | words_of(text.lower())))


def text_of(file: File, most: int = LONGEST_FILE) -> str:
    with file.location.open("rb") as content, open_text(content) as text:
        return text.read(most)


def folder_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))
