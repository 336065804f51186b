"""The faults that can be planted in the demo board. Each is one small patch to one file."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    criteria: frozenset[str]
    """The keys of the `retro-board` criteria that it fails."""
    path: str
    working: str
    broken: str
    words: str
    """A pattern for how a grader would describe it."""
    repair: str
    """What an agent would say after removing it."""
    log_line: str | None = None
    """A pattern for what it leaves in a log."""

    def plant(self, text: str) -> str:
        if text.count(self.working) != 1:
            raise ValueError(f"The {self.name} patch no longer fits {self.path}.")
        return text.replace(self.working, self.broken)

    def is_described_by(self, message: str) -> bool:
        # A word inside a path does not count, since pasted logs name every file and route.
        patterns = [rf"(?<![\w/])(?:{self.words})(?![\w/]|\.\w)", self.log_line]
        return any(re.search(p, message, re.IGNORECASE) for p in patterns if p)


_LIVE = r"(?:live|real.?time|windows?|panes?|tabs?|refresh\w*|reload\w*)"

# In the order in which a grader meets them.
FAULTS: dict[str, Fault] = {
    fault.name: fault
    for fault in (
        Fault(
            name="build-fails",
            criteria=frozenset({"2"}),
            path="Dockerfile",
            working="COPY static ./static\n",
            broken="COPY static ./public\n",
            words=r"build(?:s|ing)?|built",
            log_line=r"asset check failed|did not complete successfully|failed to solve",
            repair="The Dockerfile copied the static files to a folder where the asset check and "
            "the server do not look. They now go to ./static, and the image builds.",
        ),
        Fault(
            name="crashes-at-start",
            criteria=frozenset({"2"}),
            path="Dockerfile",
            working="COPY server.py routes.py rooms.py store.py ",
            broken="COPY server.py routes.py store.py ",
            words=r"crash\w*|start.?up|(?:\w*n[o']t|never|fail\w* to) start\w*",
            log_line=r"ModuleNotFoundError|No module named",
            repair="The Dockerfile left out rooms.py, so the server could not import it. It is "
            "now copied with the other modules, and the container starts.",
        ),
        Fault(
            name="drag-broken",
            criteria=frozenset({"7", "10"}),
            path="static/drag.js",
            working='    event.preventDefault();\n    column.classList.add("target");\n',
            broken='    event.stopPropagation();\n    column.classList.add("target");\n',
            words=r"drag\w*|drop(?:s|ped|ping)?|mov(?:e|es|ed|ing)",
            repair="The columns never cancelled the dragover event, so the browser refused every "
            "drop. They now do, and cards move between columns.",
        ),
        Fault(
            name="comments-not-live",
            criteria=frozenset({"11"}),
            path="routes.py",
            working='publish(card["board_id"], "comment.added", comment)',
            broken='publish(card_id, "comment.added", comment)',
            words=rf"comments?\b[^.\n]*\b{_LIVE}|{_LIVE}\b[^.\n]*\bcomments?",
            repair="New comments were announced under the card's id, which no window listens "
            "to. They now go to the board's room, and show everywhere at once.",
        ),
        Fault(
            name="data-lost",
            criteria=frozenset({"12"}),
            path="store.py",
            working="CREATE TABLE IF NOT EXISTS boards (\n",
            broken="DROP TABLE IF EXISTS comments;\nDROP TABLE IF EXISTS cards;\n"
            "DROP TABLE IF EXISTS boards;\nCREATE TABLE boards (\n",
            words=r"restart\w*|reboot\w*|persist\w*|surviv\w*|lost|los(?:es?|s)|gone|wiped",
            repair="The schema script dropped every table each time the server started. It now "
            "creates only what is missing, so boards survive a restart.",
        ),
        Fault(
            name="export-broken",
            criteria=frozenset({"14"}),
            path="csv_export.py",
            working='board["title"].lower()',
            broken='board["name"].lower()',
            words=r"export(?:s|ed)?|(?<!\.)csv|download\w*",
            log_line=r"KeyError: 'name'|export\.csv (?:failed|\S+ 500)",
            repair="The export built its file name from a field that boards do not have. It now "
            "uses the title, and the CSV downloads.",
        ),
    )
}
