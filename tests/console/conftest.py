import pytest

from tests.support.factories import make_person


@pytest.fixture
def lead(study):
    return make_person("lead", study, "lead")


@pytest.fixture
def as_lead(client_of, lead):
    return client_of(lead)
