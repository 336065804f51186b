"""What goes wrong in a browser and fails its test, unless the test says that it provokes it.

Script errors and breaches of a content security policy count in any frame. Console errors, failed
requests and requests to other hosts count on the dashboard's own pages, not in the apps in panes.
"""

import re
from urllib.parse import urlsplit

from django.conf import settings
from playwright.sync_api import Error

# A page that is left gives up its requests, and Chromium drops some whenever a container's
# network comes or goes on the same machine.
NO_FAULT = re.compile(r"net::ERR_(ABORTED|NETWORK_CHANGED)")
# These repeat a failed request, which is noted with its method and address.
ECHO = re.compile(
    r"Failed to load resource|Response Status Error Code|htmx:(afterRequest|sendError|sendAbort)"
)
# For a test to name when it takes the server or the network from under the workbench.
LOST_CONNECTION = r"^net::ERR_\w+ \w+ /grade/|^WebSocket connection to '\S+/sockets/grade/"


def is_ours(url):
    address = urlsplit(url)
    return address.scheme == "file" or address.hostname == settings.DASHBOARD_HOST


def is_from_our_page(request):
    try:
        frame = request.frame
    except Error:  # A service worker's, or the first of a new tab.
        return False
    page_url = request.url if request.is_navigation_request() else frame.url
    return frame.parent_frame is None and is_ours(page_url)


class Problems(list):
    """One line each, such as `409 POST /grade/a-b/mark/` or `net::ERR_FAILED GET /static/a.js`."""

    def __init__(self):
        super().__init__()
        self.provoked = []
        self.test_is_over = False

    def watch(self, context):
        context.on("weberror", lambda report: self.append(report.error.stack or str(report.error)))
        context.on("console", self._note_message)
        context.on("request", self._note_request)
        context.on("response", self._note_response)
        context.on("requestfailed", lambda request: self._note_failure(request.failure, request))

    def unprovoked(self):
        return [line for line in self if not any(re.search(each, line) for each in self.provoked)]

    def _note(self, line):
        # By then the server may have been stopped under a page that is still open.
        if not self.test_is_over and not NO_FAULT.search(line):
            self.append(line)

    def _note_message(self, message):
        if message.type != "error":
            return
        if "Content Security Policy" in message.text:
            self.append(message.text)
        elif is_ours(message.location["url"]) and not ECHO.match(message.text):
            self._note(message.text)

    def _note_request(self, request):
        is_remote = request.url.startswith("http") and not is_ours(request.url)
        if is_remote and is_from_our_page(request):
            self.append(f"Another host was asked: {request.url}")

    def _note_response(self, response):
        if response.status >= 400:
            self._note_failure(response.status, response.request)

    def _note_failure(self, cause, request):
        if is_from_our_page(request):
            self._note(f"{cause} {request.method} {urlsplit(request.url).path}")
