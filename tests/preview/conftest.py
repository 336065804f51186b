import pytest

from grading.accounts.models import Role
from tests.preview.app import App
from tests.preview.support import Bench, Visitor, make_grading, make_launch
from tests.support import factories


@pytest.fixture
def new_app():
    apps = []

    def start():
        apps.append(App())
        return apps[-1]

    yield start
    for app in apps:
        app.stop()


@pytest.fixture
def app(new_app):
    return new_app()


@pytest.fixture
def back_end(new_app):
    return new_app()


@pytest.fixture
def grader(live, study):
    return factories.make_person("grader-a", study, Role.GRADER)


@pytest.fixture
def launch(study, grader, app, back_end):
    return make_launch(make_grading(study, grader, "run-a"), {3000: app, 3001: back_end})


@pytest.fixture
def visitor(live, grader, launch):
    visitor = Visitor(live, grader, launch)
    yield visitor
    visitor.http.close()


@pytest.fixture
def bench(live, page, grader):
    return Bench(live, page, grader)
