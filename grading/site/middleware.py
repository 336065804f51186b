import logging
import time
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.http.request import split_domain_port
from django.utils.deprecation import MiddlewareMixin

from grading.installation.addresses import dashboard_url

logger = logging.getLogger("grading.requests")


class LogRequests(MiddlewareMixin):
    """Logs the route and not the path, which may hold a sign-in link or name a configuration."""

    def __init__(self, get_response: Any) -> None:
        if not logger.isEnabledFor(logging.INFO):
            raise MiddlewareNotUsed
        super().__init__(get_response)

    def process_request(self, request: HttpRequest) -> None:
        request.META["firsttry.began"] = time.monotonic()

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        fields = {
            "method": request.method,
            "route": request.resolver_match.route if request.resolver_match else None,
            "status": response.status_code,
            "ms": round(1000 * (time.monotonic() - request.META["firsttry.began"]), 1),
            "client": request.META.get("REMOTE_ADDR"),
        }
        logger.info("%(method)s %(route)s %(status)s", fields, extra={"fields": fields})
        return response


class UseDashboardName(MiddlewareMixin):
    """Sends browsers to the dashboard's own name: under any other, previews lose their cookies.

    Scripts stay where they are, since many cannot resolve a name under `localhost`.
    """

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        host, _ = split_domain_port(request.get_host())
        navigating = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
        if navigating and host != settings.DASHBOARD_HOST:
            return HttpResponseRedirect(dashboard_url(request.get_full_path()))
        return None


class KeepPagesPrivate(MiddlewareMixin):
    """Keeps a lead's pages out of the cache, where Back would show them to the next person."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        response.setdefault("Cache-Control", "no-store")
        response.setdefault("Cross-Origin-Resource-Policy", "same-origin")
        return response
