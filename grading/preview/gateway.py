"""Stands in front of the dashboard, and passes requests for its subdomains to launches."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from django.conf import settings

from benchmark.artifacts.blobs import DamagedFile
from benchmark.sandbox.models import Launch
from grading.preview import downloads, mappings, repeats, replies, withheld
from grading.preview.admissions import Admissions, in_thread
from grading.preview.calls import (
    DIFFERENCES_PATH,
    DOWNLOADS_PATH,
    ENTRY_PATH,
    FAILING_PATH,
    FOUND_PATH,
    SEEN_PATH,
    SHIM_PATH,
    STATUS_PATH,
    Asked,
    Receive,
    Scope,
    Send,
    marked,
)
from grading.preview.http_proxy import HttpProxy
from grading.preview.replies import Reply
from grading.preview.socket_proxy import proxy_socket
from grading.preview.transport import new_transport


# Panes and the dashboard are one site to a browser, so it sends cookies between them freely.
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


_PLAIN_HOST = re.compile(r"[a-z0-9.-]+(:\d+)?")  # It goes into headers and scripts.


class Gateway:
    def __init__(self, dashboard: Callable[..., Awaitable[None]]) -> None:
        self._dashboard = dashboard
        self._panes: Panes | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] not in ("http", "websocket"):
            await self._dashboard(scope, receive, send)
            return
        asked = Asked(scope)
        if asked.label and _PLAIN_HOST.fullmatch(asked.host):
            if self._panes is None or self._panes.loop is not asyncio.get_running_loop():
                self._panes = Panes()
            if reply := await self._panes.serve(asked, receive, send):
                await reply.send(asked, send)
        elif may_reach_dashboard(asked):
            await self._dashboard(scope, receive, send)
        else:
            await replies.REFUSED.send(asked, send)


def _is_withheld(asked: Asked, launch: Launch) -> bool:
    lists_folders = "http.server" in launch.environment.get("recipe", {}).get("start", "")
    try:
        found = withheld.withheld_of(launch.revision.artifact)
    except DamagedFile:
        return bool(withheld.kind_by_path(asked.scope["path"]))
    return found.refuses(asked, lists_folders=lists_folders)


class Panes:
    """Holds connections and locks, which belong to one event loop."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._admissions = Admissions()
        self._transport = new_transport()

    async def serve(self, asked: Asked, receive: Receive, send: Send) -> Reply | None:
        """Passes the request on, or returns the gateway's own reply."""
        if asked.scope["path"] == ENTRY_PATH:
            return replies.entry(asked)
        if asked.scope["path"] == FOUND_PATH:
            return replies.FOUND
        if not is_from_own_pane(asked):
            return replies.REFUSED
        admission = self._admissions.of(asked)
        if admission and asked.is_navigation:
            await repeats.note_navigation(asked)  # Before any wait, which a question could pass.
        # A page is worth a fresh look: it is what follows a restart.
        if not admission or not (launch := await admission.current(now=asked.is_navigation)):
            return replies.closed(asked)
        if asked.scope["path"] == SHIM_PATH:
            return replies.shim(asked, launch)
        if asked.scope["path"] == STATUS_PATH:
            return replies.status(launch)
        if asked.scope["path"] == DIFFERENCES_PATH:
            return replies.differences(["address"] * admission.has_recorded(mappings.OWN_ADDRESS))
        if asked.scope["path"] == DOWNLOADS_PATH:
            return await downloads.take(asked)
        if asked.scope["path"] == SEEN_PATH:
            return await repeats.last_navigation(asked)
        if asked.scope["path"] == FAILING_PATH:
            return replies.BLOCKED
        # Whatever its status: an app that gives only errors runs on, so that the grader can look.
        if not launch.addresses:
            return replies.no_answer(asked, launch)
        if withheld.may_be_refused(asked) and await in_thread(_is_withheld, asked, launch):
            # The app answers as for any file that it lacks. That one exists can tell runs apart.
            asked.scope["raw_path"] = b"/" + withheld.ABSENT

        admission.touch()
        call = await admission.call(asked, launch)
        if call.named_port and call.address:
            admission.record(mappings.direct_call(call.port))
        asks_for_more = asked.destination in ("document", "script", "style")
        if call.port != launch.port and not call.named_port and asks_for_more:
            # Its address must name the port, since that decides where its own requests go.
            return Reply(307, extra=[("location", asked.origin + marked(call.target, call.port))])
        if asked.is_socket:
            await proxy_socket(admission, call, receive, send)
        else:
            await HttpProxy(self._transport, admission, call, receive, send).run()
        return None
