"""The frame in which the workbench has pictures of panes drawn: see js/workbench/pictures.js."""

from base64 import b64encode
from hashlib import sha256

from django.http import HttpRequest, HttpResponse
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_GET

from grading.access.permissions import Need, requires
from grading.preview.injection import asset

PARTS = "styles markup drawing"  # Of static/js/preview/drawing/, in order.

# It handles an app's markup, so it has no origin. It may fetch the web fonts that a page used.
POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; "
    "img-src data:; font-src data:; connect-src https:; frame-ancestors 'self'"
)


@requires(Need.NOTHING)
@require_GET
@xframe_options_sameorigin
def drawing_frame(request: HttpRequest) -> HttpResponse:
    script = "".join(asset(f"js/preview/drawing/{part}.js") for part in PARTS.split())
    digest = b64encode(sha256(script.encode()).digest()).decode()
    headers = {"Content-Security-Policy": POLICY.format(digest), "Referrer-Policy": "no-referrer"}
    return HttpResponse(f"<script>{script}</script>", headers=headers)
