from typing import Any

from django.conf import settings
from django.http import HttpRequest


def site(request: HttpRequest) -> dict[str, Any]:
    return {"standing": getattr(request, "standing", None), "demo": settings.DEMO}
