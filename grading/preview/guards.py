"""Panes and the dashboard are one site to a browser, so it sends cookies between them freely."""

from django.conf import settings

from grading.preview import cookies
from grading.preview.calls import Asked, Message, Scope, Send, encoded


def is_from_own_pane(asked: Asked) -> bool:
    """Whether the pane itself, or its person, made the request. Ask before rewriting anything."""
    origin, site = asked.header("origin"), asked.header("sec-fetch-site")
    if site:
        # A page that sends no referrer posts its own forms with the origin "null".
        return site in ("same-origin", "none") and origin in ("", "null", asked.origin)
    if origin:
        return origin == asked.origin
    return not asked.header("referer") or bool(asked.referring_target)


def may_reach_dashboard(asked: Asked) -> bool:
    """A neighbour may link to the dashboard, and do nothing else."""
    origin = asked.header("origin").partition("://")[2].partition(":")[0]
    if origin.endswith(f".{settings.DASHBOARD_HOST}"):
        return False
    is_link = asked.method == "GET" and asked.header("sec-fetch-dest") == "document"
    return is_link or asked.header("sec-fetch-site") != "same-site"


def without_planted_cookies(asked: Asked, send: Send) -> tuple[Scope, Send]:
    """Hides from the dashboard the cookies that a script set on its domain, and removes them."""
    planted = [pair for pair in asked.cookies if not _is_dashboards(pair)]
    if not planted or asked.hostname != settings.DASHBOARD_HOST:
        return asked.scope, send
    headers = [header for header in asked.headers if header[0] != "cookie"]
    headers.append(("cookie", "; ".join(filter(_is_dashboards, asked.cookies))))
    lines = cookies.expiries(planted, asked.target.partition("?")[0], settings.DASHBOARD_HOST)

    async def send_with_expiries(message: Message) -> None:
        if message["type"] == "http.response.start":
            expiries = encoded([("set-cookie", line) for line in lines])
            message = {**message, "headers": [*message["headers"], *expiries]}
        await send(message)

    return {**asked.scope, "headers": encoded(headers)}, send_with_expiries


def _is_dashboards(pair: str) -> bool:
    names = (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
    return pair.startswith("__Host-") or pair.partition("=")[0] in names
