import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from grading.accounts import tokens
from tests.support.factories import make_person


class Api:
    """A script with a token. Paths start from the study."""

    def __init__(self, person):
        self.person, self.token = person, tokens.create(person, "test")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.client = Client(enforce_csrf_checks=True, headers=headers)

    def url(self, path):
        return path if path.startswith(("/", "http")) else f"/api/v1/studies/retro/{path}"

    def get(self, path, **query):
        return self.client.get(self.url(path), query)

    def post(self, path, **parts):
        """A dict goes as JSON, and bytes as a file."""

        def encoded(name, part):
            if isinstance(part, bytes):
                return SimpleUploadedFile(name, part)
            return json.dumps(part) if isinstance(part, dict) else part

        return self.client.post(self.url(path), {n: encoded(n, p) for n, p in parts.items()})


@pytest.fixture
def api_as(study):
    return lambda name, *roles: Api(make_person(name, study, *roles))


@pytest.fixture
def api(api_as):
    return api_as("lead", "lead")
