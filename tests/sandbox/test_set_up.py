"""What a README has a person run in the Compose file's services."""

import pytest

from benchmark.sandbox import actions
from benchmark.sandbox.build.sources import set_up_commands
from tests.sandbox.support import PROBE, ask, launched, revision_of, settled, whole_log
from tests.support.engine import need_image


@pytest.mark.parametrize(
    ("told", "is_run"),
    [
        ("docker compose exec api alembic upgrade head", True),
        ("docker-compose -f compose.yaml exec -T api python manage.py makemigrations", True),
        ("docker compose run --rm api npm run db:seed", True),
        ("docker compose exec api npx prisma db push", True),
        ("docker compose exec api npx prisma migrate dev --name init", True),
        ("docker compose exec api make migrate", True),
        ("docker compose exec api npm run db:unseed", False),
        ("docker compose exec api npm run migrate:redo", False),
        ("docker compose exec web alembic upgrade head", False),
        ('docker compose exec api alembic revision -m "a migration"', False),
        ("docker compose exec api npx prisma migrate reset", False),
        ("docker compose exec api npm run migration:create", False),
        ("docker compose exec api python manage.py showmigrations", False),
        ("docker compose exec api python manage.py migrate <app>", False),
        ("docker compose exec api pytest tests/test_seed.py", False),
        ("docker compose exec api sh -c 'npm run migrate", False),
        ("docker compose exec api bash", False),
    ],
)
def test_only_migrations_and_seeds_are_taken(told, is_run):
    assert set_up_commands("api", [told, told]) == [told.partition(" api ")[2].split()] * is_run


COMPOSE = """
services:
  api:
    image: python:3.12-slim
    working_dir: /app
    volumes: [".:/app"]
    command: python server.py
    ports: [8000]
  db:
    image: redis:7
    command: sh -c "sleep 2; exec redis-server"
"""
README = """
    docker compose up -d
    docker compose exec api absent migrate
    docker compose exec api python seed.py
"""
SEED = """
import socket
socket.create_connection(("db", 6379))
open("/tmp/rows", "a").write("seeded ")
print("Seeded one row")
"""


@pytest.mark.engine
def test_they_run_once_when_the_database_is_up_and_a_failure_stops_nothing(study):
    need_image("redis:7")
    files = {"compose.yaml": COMPOSE, "README.md": README, "seed.py": SEED, "server.py": PROBE}
    launch = launched(revision_of(study, files))
    assert ask(launch, "file//tmp/rows") == "seeded "
    assert "api | Seeded one row" in whole_log(launch)
    for action in (actions.restart, actions.reset):
        action(launch)
        assert ask(settled(launch), "file//tmp/rows") == "seeded "
