import os
import re
from pathlib import Path

import pytest
from django.test import Client
from hypothesis import settings as hypothesis_settings

from tests.support import factories

pytest_plugins = ["tests.support.browser", "tests.support.engine", "tests.support.servers"]
pytest_plugins += [
    "tests.support.model_api",
    "tests.support.other_browsers",
    "tests.support.services",
]

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None)
hypothesis_settings.load_profile("seeded")

REAL_STUDY = Path(__file__).resolve().parents[2] / "shared" / "data" / "retro-board-study"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which --no-skips forbids: {report.longrepr}"
    return report


def pytest_ignore_collect(collection_path, config):
    """A run of browser or team tests alone need not import the others, which takes seconds."""
    wanted = re.search(r"(?:^|and )(browser|team)\b", config.option.markexpr)
    if wanted and " or " not in config.option.markexpr and collection_path.match("test_*.py"):
        return f"mark.{wanted[1]}" not in collection_path.read_text(encoding="utf-8") or None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db"} & {*item.fixturenames} or item.get_closest_marker(
            "django_db"
        ):
            item.add_marker("database")


def pytest_configure():
    # Playwright keeps an event loop in the main thread, which Django takes for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"


@pytest.fixture(autouse=True)
def _jobs_are_due_at_once(monkeypatch):
    monkeypatch.setattr("benchmark.sandbox.limits.LIMITS.courtesy_seconds", 0)


@pytest.fixture(autouse=True)
def _other_tests_are_no_overload(monkeypatch):
    monkeypatch.setattr("psutil.getloadavg", lambda: (0, 0, 0))


@pytest.fixture
def real_study_folder():
    if not REAL_STUDY.is_dir():
        pytest.skip(f"The published study's score sheets are not in {REAL_STUDY}.")
    return REAL_STUDY


@pytest.fixture
def study(db):
    return factories.make_study()


@pytest.fixture
def client_of():
    def signed_in(person):
        client = Client()
        client.force_login(person)
        return client

    return signed_in
