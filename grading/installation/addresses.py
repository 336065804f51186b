"""The dashboard's address, which commands in other processes need for their links."""

from contextlib import suppress

from django.conf import settings

DEFAULT_PORT = 8000


def remember_port(port: int) -> None:
    (settings.HOME / "port").write_text(str(port), encoding="utf-8")


def dashboard_url(path: str = "") -> str:
    if settings.URL:
        return f"{settings.URL}{path}"
    port = DEFAULT_PORT
    with suppress(OSError, ValueError):
        port = int((settings.HOME / "port").read_text(encoding="utf-8"))
    return f"http://{settings.DASHBOARD_HOST}:{port}{path}"
