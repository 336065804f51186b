"""What a page needs to show a pane."""

from functools import lru_cache
from urllib.parse import urlencode

from django.urls import reverse

NUMBERS = (1, 2)

# All but top navigation. Popups leave the sandbox, or those with an opener policy would not load.
FRAME_SANDBOX = (
    "allow-downloads allow-forms allow-modals allow-orientation-lock allow-pointer-lock "
    "allow-popups allow-popups-to-escape-sandbox allow-presentation allow-same-origin "
    "allow-scripts allow-top-navigation-to-custom-protocols"
)
# The frame's `src` is on the dashboard and redirects, so the default of 'src' would not match.
FRAME_ALLOW = "autoplay *; clipboard-read *; clipboard-write *; fullscreen *"


@lru_cache(maxsize=1024)  # Each state of a workbench has four.
def pane_path(launch_key: str, pane: int, *, path: str = "", fresh: bool = False) -> str:
    """The dashboard path that opens a pane. With `fresh`, each use drops cookies and storage."""
    query = {"path": path, "fresh": "1" if fresh else ""}
    given = urlencode({name: value for name, value in query.items() if value})
    return reverse("open-pane", args=[launch_key, pane]) + (f"?{given}" if given else "")
