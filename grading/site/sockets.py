"""The dashboard's WebSocket routes."""

from typing import Any

from django.urls import path

from grading.site.consumers import StudyConsumer

socket_patterns: list[Any] = [
    path("sockets/studies/<slug:slug>/", StudyConsumer.as_asgi()),  # type: ignore[arg-type]
]
