import pytest

from benchmark.sandbox import folders, work
from benchmark.sandbox.launch import launching, watching
from benchmark.sandbox.limits import LIMITS
from benchmark.sandbox.models import Launch
from tests.support import factories


@pytest.fixture
def task(transactional_db, monkeypatch):
    """With the criteria 1 to 6, in a study that an app's watching thread can see too."""
    monkeypatch.setattr(work, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(LIMITS, "steady_seconds", 0)
    study = factories.Study.objects.create(slug="notes", name="Notes")
    yield factories.make_task(study, "notes", "first-try", criteria=6)
    Launch.objects.all().delete()
    for key in list(watching.watches):
        launching.remove(key)
    for shelf in ("logs", "apps", "images"):
        folders.delete(folders.shelf(shelf))
