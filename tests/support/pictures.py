"""Pictures of apps, without a browser to take them."""

import base64
import secrets

from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.probes.models import FILES

WEBP = base64.b64decode("UklGRiIAAABXRUJQVlA4IBYAAAAwAQCdASoBAAEADsD+JaQAA3AAAAAA")  # One pixel.


def add_picture(revision, mode="container", *, diagnosis="", headline=True, **fields):
    """With the smoke test that it belongs to. Each of its files is one of its own."""
    result = {"status": "ready", "diagnosis": diagnosis, "finished_at": timezone.now()}
    test, _ = revision.smoke_tests.update_or_create(
        mode=mode, defaults=result | {"headline": headline}
    )
    if "fault" not in fields and "desktop" not in fields:
        fields |= {name: blobs.put(WEBP + secrets.token_bytes(8)) for name in FILES}
    return revision.pictures.create(mode=mode, tested_at=test.finished_at, **fields)
