import socket
from dataclasses import asdict

import pytest

from benchmark.sandbox import folders, work
from benchmark.sandbox.launch import launching, watching
from benchmark.sandbox.limits import LIMITS
from benchmark.sandbox.models import Launch
from tests.support import factories


@pytest.fixture
def limits(monkeypatch):
    """The limits, to be changed freely."""
    for name, value in asdict(LIMITS).items():
        monkeypatch.setattr(LIMITS, name, value)
    return LIMITS


@pytest.fixture
def study(transactional_db, monkeypatch):
    """A study that an app's watching thread can see too. No criterion asks for dev mode."""
    monkeypatch.setattr(work, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(LIMITS, "steady_seconds", 0)
    monkeypatch.setattr(LIMITS, "sound_seconds", 3)
    for shelf in ("apps", "images"):  # Tests elsewhere share the data folder.
        folders.delete(folders.shelf(shelf))
    study = factories.make_study()
    study.tasks.get().criteria.update(mode="")
    yield study
    Launch.objects.all().delete()
    for key in list(watching.watches):
        launching.remove(key)
    for shelf in ("logs", "apps", "images"):
        folders.delete(folders.shelf(shelf))


@pytest.fixture
def free_address():
    """Ours for the test, and nothing listens there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
