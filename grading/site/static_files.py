"""Static files, served from where they are installed, so that nothing needs collecting."""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from servestatic import ServeStaticASGI

from grading.reports.charts.script import PLOTLY_SCRIPT

# Our own files are small, and reading one at once takes less than starting a thread for it.
BY_PATH = "http.response.pathsend"
_NINJA = Path(str(distribution("django-ninja").locate_file("ninja/static/ninja")))
# From libraries that are not imported until they are needed.
BORROWED = {
    "plotly/plotly.min.js": str(PLOTLY_SCRIPT),
    "swagger/swagger-ui-bundle.js": str(_NINJA / "swagger-ui-bundle.js"),
    "swagger/swagger-ui.css": str(_NINJA / "swagger-ui.css"),
}


def with_static_files(application: Any) -> Any:
    """In front of Django, so that its middleware can stay synchronous."""
    served = ServeStaticASGI(application, allow_all_origins=False)
    paths = {
        name.replace("\\", "/"): storage.path(name)
        for finder in get_finders()
        for name, storage in finder.list(None)
    }
    for name, path in (paths | BORROWED).items():
        served.add_file_to_dictionary(settings.STATIC_URL + name, path)
    small = {settings.STATIC_URL + name for name in paths}

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        async def send_file(message: dict[str, Any]) -> None:
            if message["type"] == BY_PATH:
                body = Path(message["path"]).read_bytes()
                message = {"type": "http.response.body", "body": body}
            await send(message)

        if scope["path"] in small:
            await served(scope | {"extensions": {BY_PATH: {}}}, receive, send_file)
        else:
            await served(scope, receive, send)

    return serve
