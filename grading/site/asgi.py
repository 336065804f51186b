import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grading.site.settings")
pages = get_asgi_application()

# These import models, which need the set-up above.
from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402

from grading.preview.gateway import Gateway  # noqa: E402
from grading.site.bodies import LimitBodies  # noqa: E402
from grading.site.cookies import GuardCookies  # noqa: E402
from grading.site.sockets import socket_patterns  # noqa: E402
from grading.site.static_files import with_static_files  # noqa: E402
from grading.site.threads import ReuseThreads, in_own_context  # noqa: E402

dashboard = ProtocolTypeRouter(
    {
        "http": with_static_files(LimitBodies(ReuseThreads(pages))),
        "websocket": in_own_context(AuthMiddlewareStack(URLRouter(socket_patterns))),
    }
)
application = Gateway(GuardCookies(dashboard))
