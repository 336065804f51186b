from collections.abc import Iterable
from typing import Any

from benchmark import right_of_way
from benchmark.jobs.notices import owner_topic
from benchmark.sandbox import logs
from benchmark.sandbox.models import Launch
from benchmark.studies.models import Study
from grading.accounts.access import grading_for
from grading.accounts.models import Person
from grading.blinding import terms
from grading.blinding.masking import masker_for
from grading.scoring import gradings, launches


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

    @right_of_way.yielded()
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
                found.append({"mode": launch.mode, "fresh": fresh, "lines": lines})
        return found


class LogFollower(MaskedLogs):
    def __init__(self, person: Person, code: str) -> None:
        self._person, self._code = person, code
        grading = grading_for(person, code)
        topics = [owner_topic(grading.owner_key), gradings.grader_topic(person.pk)]
        super().__init__(grading.study, topics)

    def launches(self) -> Iterable[Launch]:
        return launches.current(grading_for(self._person, self._code))
