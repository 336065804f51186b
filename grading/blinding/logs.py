"""Logs for graders: masked as they are read, and unmasked again when quoted to the agent.

Without the unmasking, a run whose code uses a masked name would get a worse correction.
"""

import re
from collections.abc import Iterable
from typing import Any

from benchmark.jobs.notices import owner_topic
from benchmark.sandbox.diagnose import logs
from benchmark.sandbox.models import Launch
from benchmark.studies.models import Study
from grading.access.permissions import grading_for
from grading.accounts.models import Person
from grading.blinding import own_evidence, terms
from grading.blinding.masking import HIDDEN, masker_for
from grading.scoring import gradings, launches
from grading.scoring.models import Grading

# What a drafted correction puts before a step or an error: see static/js/workbench/drafting.js.
_AS_LISTED = re.compile(r"^(\d+\. |- )?(Person \d: )?")


class MaskedLogs:
    """The masked log lines of the launches that a page shows, each handed out once."""

    def __init__(self, study: Study, topics: list[str]) -> None:
        self._masker = masker_for(study)
        self._cursors: dict[str, Any] = {}
        self._study = study
        self.topics = [*topics, terms.topic(study.pk)]

    def launches(self) -> Iterable[Launch]:
        """Raises Http404 once the person may no longer see them."""
        raise NotImplementedError

    def news(self) -> list[dict[str, Any]]:
        found = []
        shown, masker = list(self.launches()), masker_for(self._study)
        if masker.digest != self._masker.digest:
            self._cursors.clear()  # The page gets its logs afresh, masked with the new list.
        self._masker = masker
        # A launch that comes back on show starts its log afresh.
        cursors, self._cursors = self._cursors, {}
        for launch in shown:
            fresh = launch.key not in cursors
            chunk = logs.read(launch, cursors.get(launch.key))
            self._cursors[launch.key] = chunk.cursor
            if fresh or chunk.lines:
                lines = [self._masker.mask(line) for line in chunk.lines]
                services = [self._masker.mask(name) for name in chunk.services]
                found.append(
                    {"mode": launch.mode, "fresh": fresh, "lines": lines, "services": services}
                )
        return found


class LogFollower(MaskedLogs):
    def __init__(self, person: Person, code: str) -> None:
        self._person, self._code = person, code
        grading, _ = grading_for(person, code)
        topics = [owner_topic(grading.owner_key), gradings.grader_topic(person.pk)]
        super().__init__(grading.study, topics)

    def launches(self) -> Iterable[Launch]:
        grading, _ = grading_for(self._person, self._code)
        return launches.current(grading)


def unmasked(grading: Grading, message: str, unkept: str = "") -> str:
    """Blank if there is nothing to put back. A line that could be either of two stays masked."""
    if HIDDEN not in message:
        return ""
    masker, originals = masker_for(grading.study), dict[str, set[str]]()
    quotable = own_evidence.quotable_lines(grading, unkept)
    for launch in launches.current(grading):
        quotable += [*launch.telling_lines.splitlines(), *logs.read_all(launch)]
    for line in quotable:
        if HIDDEN in (masked := masker.mask(line)):
            originals.setdefault(masked.strip(), set()).add(line.strip())

    def restored(line: str) -> str:
        quoted = line.strip() if line.strip() in originals else _AS_LISTED.sub("", line.strip())
        found = originals.get(quoted, set())
        return line.replace(quoted, min(found)) if len(found) == 1 else line

    return "\n".join(map(restored, message.strip().splitlines()))
