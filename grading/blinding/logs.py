from typing import Any

from benchmark.jobs.notices import owner_topic
from benchmark.sandbox import logs
from grading.accounts.access import grading_for
from grading.accounts.models import Person
from grading.blinding.masking import masker_for
from grading.scoring import gradings, launches


class LogFollower:
    """The masked log lines of a grading's current launches, each handed out once."""

    def __init__(self, person: Person, code: str) -> None:
        self._person, self._code = person, code
        grading = grading_for(person, code)
        self._masker = masker_for(grading.study)
        self._cursors: dict[str, Any] = {}
        self.topics = [owner_topic(grading.owner_key), gradings.grader_topic(person.pk)]

    def news(self) -> list[dict[str, Any]]:
        found = []
        for launch in launches.current(grading_for(self._person, self._code)):
            fresh = launch.key not in self._cursors
            chunk = logs.read(launch, self._cursors.get(launch.key))
            self._cursors[launch.key] = chunk.cursor
            if fresh or chunk.lines:
                lines = [self._masker.mask(line) for line in chunk.lines]
                found.append({"mode": launch.mode, "fresh": fresh, "lines": lines})
        return found
