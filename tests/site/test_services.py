import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from benchmark.studies.models import Run
from grading.site import services
from tests.support.factories import make_run


@pytest.mark.parametrize(
    ("database", "redis", "hint"),
    [
        ("mysql://me:secret@db/x", "", "FIRSTTRY_DATABASE_URL cannot be read"),
        ("postgres://me:secret@db:port/x", "", "FIRSTTRY_DATABASE_URL cannot be read"),
        ("postgres://me:secret@db", "", "names no database"),
        ("postgres://db/x", "secret:6379", "FIRSTTRY_REDIS_URL cannot be read"),
        ("", "redis://:secret@redis/0", "Set FIRSTTRY_DATABASE_URL too"),
    ],
)
def test_a_bad_address_gets_a_hint_that_leaves_out_its_password(database, redis, hint, tmp_path):
    with pytest.raises(ImproperlyConfigured, match=hint) as refusal:
        services.redis_url(redis, services.database(database, tmp_path))
    assert "secret" not in str(refusal.value)


def test_a_nul_costs_no_text_on_either_database(study):
    text = "a\0b \\u0000"
    make_run(study, "run", notes=text, prompts={"system": text})
    kept = text.replace("\0", "\ufffd") if connection.vendor == "postgresql" else text
    assert Run.objects.values_list("notes", "prompts").get(notes=text) == (kept, {"system": kept})
