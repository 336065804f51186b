import pytest

from grading.scoring import corrections, marks
from grading.scoring.corrections import Answer
from grading.scoring.models import Grading
from grading.scoring.rules import Scorecard
from tests.support.factories import make_person, make_run, open_next


class Work:
    """A grader at work on one grading, from a page that is always up to date."""

    def __init__(self, grading):
        self.pk = grading.pk

    @property
    def grading(self):
        return Grading.objects.get(pk=self.pk)

    @property
    def progress(self):
        return Scorecard(self.grading)

    def mark(self, key):
        return self.progress.mark(key)

    def seen(self, key):
        return marks.Seen(key, self.mark(key).version, self.grading.revision.number, "container")

    def do(self, action, key, *arguments, **options):
        action(self.grading, self.seen(key), *arguments, **options)

    def pass_the_rest(self):
        progress = self.progress
        for mark in progress.unjudged(progress.marks.values()):
            if mark.criterion.key not in progress.behind_a_failure():
                self.do(marks.first_try, mark.criterion.key)

    def draft(self, *keys, message="It does not work."):
        number = self.grading.corrections.count() + 1
        corrections.write(self.grading, number, message, keys)
        return number

    def correct(self, *keys, answer=None):
        """One whole correction on the recorded route."""
        number = self.draft(*keys)
        self.pass_the_rest()
        corrections.send(self.grading)
        corrections.attach(self.grading, number, answer or Answer())

    def states(self):
        return [correction.state for correction in self.grading.corrections.all()]


@pytest.fixture
def begin(study):
    def claim(username="grader"):
        return Work(open_next(study, make_person(username, study, "grader")))

    return claim


@pytest.fixture
def run(study):
    return make_run(study, "only-run", files={"Dockerfile": "FROM scratch"})


@pytest.fixture
def work(run, begin):
    return begin()
