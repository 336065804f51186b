from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.http.request import split_domain_port
from django.utils.deprecation import MiddlewareMixin

from grading.site.addresses import dashboard_url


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
