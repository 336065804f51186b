"""The demo board in each of its looks, with any faults planted, and how to recognise one."""

import re
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from grading.demo.faults import FAULTS

BOARD = Path(__file__).parent / "board"
# An allow-list keeps out byte code, and the database of anyone who ran the board in place.
_SOURCE_SUFFIXES = {".css", ".html", ".js", ".md", ".py"}
_SOURCE_TITLE = "Hindsight"
_THEME = "static/theme.css"
_SERIF = "Georgia, serif"


@dataclass(frozen=True)
class Look:
    title: str
    accent: str
    page: str
    surface: str
    ink: str
    radius: int
    heading_font: str = "inherit"
    scheme: str = "light"

    def restyle(self, css: str) -> str:
        values = {
            "color-scheme": self.scheme,
            "--accent": self.accent,
            "--page": self.page,
            "--surface": self.surface,
            "--ink": self.ink,
            "--radius": f"{self.radius}px",
            "--heading-font": self.heading_font,
        }
        return re.sub(r"([\w-]+): .+;", lambda found: f"{found[1]}: {values[found[1]]};", css)


LOOKS: dict[str, Look] = {
    look.title.lower(): look
    for look in (
        Look("Hindsight", "#4f46e5", "#f6f7fb", "#ffffff", "#1e2235", 10),
        Look("Tidepool", "#0e7490", "#f1f8fa", "#ffffff", "#12303a", 16),
        Look("Fireside", "#b8431a", "#faf5ed", "#fffdf9", "#38271c", 6, _SERIF),
        Look("Afterglow", "#c4a5ff", "#16131f", "#231e31", "#eeeaf7", 12, scheme="dark"),
        Look("Huddle", "#be1e6a", "#fdf6f9", "#ffffff", "#33192a", 14),
        Look("Debrief", "#1f2937", "#f4f4f5", "#ffffff", "#18181b", 2),
        Look("Lookback", "#1d5fd1", "#f3f7fc", "#ffffff", "#16263f", 8, _SERIF),
        Look("Lantern", "#6cc7f5", "#0f1720", "#1a2532", "#e5edf5", 5, scheme="dark"),
    )
}


def files(look: str, faults: Iterable[str] = ()) -> dict[str, bytes]:
    """The contents of one variant, by relative POSIX path."""
    planted = set(faults)
    if look not in LOOKS:
        raise ValueError(f"There is no look named {look!r}. Choose from: {', '.join(LOOKS)}.")
    if unknown := planted - FAULTS.keys():
        raise ValueError(
            f"There is no fault named {min(unknown)!r}. Choose from: {', '.join(FAULTS)}."
        )
    texts = {
        path: text.replace(_SOURCE_TITLE, LOOKS[look].title) for path, text in _read(BOARD).items()
    }
    texts[_THEME] = LOOKS[look].restyle(texts[_THEME])
    for fault in FAULTS.values():
        if fault.name in planted:
            texts[fault.path] = fault.plant(texts[fault.path])
    return {path: text.encode() for path, text in texts.items()}


def identify(folder: Path) -> tuple[str, frozenset[str]] | None:
    """The look and faults of a folder that holds exactly one variant, byte for byte."""
    try:
        found = _contents(folder)
    except OSError:
        return None
    if found is None:
        return None
    faults = frozenset(
        name for name, fault in FAULTS.items() if fault.broken.encode() in found[fault.path]
    )
    return next(((look, faults) for look in LOOKS if files(look, faults) == found), None)


def is_bundled(folder: Path) -> bool:
    """Whether the folder holds only our own code, and so may run outside a container."""
    return identify(folder) is not None


@cache
def _read(board: Path) -> Mapping[str, str]:
    # Text mode turns the CRLF of a Windows checkout into LF.
    texts = {
        path.relative_to(board).as_posix(): path.read_text(encoding="utf-8")
        for path in board.rglob("*")
        if path.suffix in _SOURCE_SUFFIXES or path.name == "Dockerfile"
    }
    return dict(sorted(texts.items()))


def _contents(folder: Path) -> dict[str, bytes] | None:
    """Read an untrusted folder, giving up at the first entry that no variant has."""
    source = _read(BOARD)
    subfolders = {parent.as_posix() for path in source for parent in Path(path).parents}
    size_limit = 2 * max(map(len, source.values()))
    found = {}
    pending = [folder]
    while pending:
        for path in pending.pop().iterdir():
            name, status = path.relative_to(folder).as_posix(), path.lstat()
            if stat.S_ISDIR(status.st_mode) and name in subfolders:
                pending.append(path)
            elif stat.S_ISREG(status.st_mode) and name in source and status.st_size <= size_limit:
                found[name] = path.read_bytes()
            else:
                return None
    return found if found.keys() == source.keys() else None
