"""Every setting has a default; `FIRSTTRY_*` variables change them."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from grading.installation import home
from grading.site import logs, services

django_stubs_ext.monkeypatch()  # Lets Django's classes take type arguments at run time.

env = environ.Env()

HOME = home.location()
_installation = home.open_installation(HOME)
INSTALLATION_ID = _installation.id
SECRET_KEY = _installation.secret_key
DEBUG = env.bool("FIRSTTRY_DEBUG", default=False)
DEMO = env.bool("FIRSTTRY_DEMO", default=False)

# Where browsers reach the dashboard. Each pane of a preview is a subdomain of it.
URL = env.str("FIRSTTRY_URL", default="").rstrip("/")
_url = urlsplit(URL or "http://firsttry.localhost")
if _url.scheme not in ("http", "https") or not _url.hostname or _url.path:
    raise ImproperlyConfigured(
        f"FIRSTTRY_URL is '{URL}'. Give a scheme and a name only, such as https://grading.example."
    )
DASHBOARD_HOST = _url.hostname
ALLOWED_HOSTS = [DASHBOARD_HOST, "localhost", "127.0.0.1", "[::1]"]
# Whose X-Forwarded-For and X-Forwarded-Proto are believed.
TRUSTED_PROXIES = env.str("FIRSTTRY_TRUSTED_PROXIES", default="127.0.0.1,::1")
if _url.scheme == "https":
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_REDIRECT_EXEMPT = ["^health$", "^ready$"]

BUILD_NETWORK = env.str("FIRSTTRY_BUILD_NETWORK", default="")
FORWARDER_IMAGE = env.str("FIRSTTRY_FORWARDER_IMAGE", default="python:3.12-slim")
AGENT_IMAGE = env.str("FIRSTTRY_AGENT_IMAGE", default="") or "firsttry-agent"
BROWSER_IMAGE = env.str("FIRSTTRY_BROWSER_IMAGE", default="") or "firsttry-browser"  # Or "none".
# Agents that are our own code, and so need no container.
AGENTS = {"scripted": "grading.demo.agent.ScriptedAgent"}
# Says whether a folder is one of the demo's apps, the only code that may run uncontained.
IS_BUNDLED_APP = "grading.demo.variants.is_bundled"
# Each registers job handlers as it is imported.
JOB_MODULES = [
    "benchmark.agents.container",
    "benchmark.sandbox.jobs",
    "grading.blinding.scan",
    "grading.plans.jobs",
    "grading.exchange.exports.prepared",
    "grading.exchange.imports.follow_up",
    "grading.exchange.imports.upload_jobs",
    "grading.exchange.stored_files",
    "grading.scoring.jobs",
    "grading.scoring.stored_logs",
    "grading.studies.pictures",
    "grading.studies.probe_jobs",
    "grading.studies.repricing",
]

INSTALLED_APPS = [
    "benchmark",
    "grading",
    "django.contrib.auth",
    "grading.site",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "template_partials",
]
MIDDLEWARE = [
    "grading.site.middleware.LogRequests",
    "django.middleware.security.SecurityMiddleware",
    "grading.site.middleware.UseDashboardName",
    "grading.site.middleware.KeepPagesPrivate",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "grading.site.middleware.KeepStoredFiles",
    "grading.site.middleware.ExplainDamage",
    "grading.access.permissions.DenyByDefault",
]
ROOT_URLCONF = "grading.site.urls"

DATABASES = {"default": services.database(env.str("FIRSTTRY_DATABASE_URL", default=""), HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = services.redis_url(env.str("FIRSTTRY_REDIS_URL", default=""), DATABASES["default"])
# Web processes then only serve, and workers do the jobs.
TEAM = bool(REDIS_URL)
LEASE_SECONDS = services.lease_seconds(env.str("FIRSTTRY_LEASE_SECONDS", default="30"))
CHANNEL_LAYERS = {"default": services.channel_layer(REDIS_URL, INSTALLATION_ID)}

# A wheel carries templates and static files inside this package; a checkout has them on top.
_site = Path(__file__).resolve().parent
_assets = _site if (_site / "templates").is_dir() else _site.parent.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "grading.site.templating.site",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "grading.site.templatetags.parts",
                "template_partials.templatetags.partials",
            ],
        },
    }
]
FORM_RENDERER = "grading.site.templating.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]

AUTH_USER_MODEL = "grading.Person"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = ["grading.accounts.throttling.ThrottledBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_CLIENT_IP_CALLABLE = "grading.accounts.throttling.address_of"
AXES_USERNAME_CALLABLE = "grading.accounts.throttling.username_in"
AXES_SENSITIVE_PARAMETERS = ["username", "current", "csrfmiddlewaretoken"]  # Beside "password".
SILENCED_SYSTEM_CHECKS = ["axes.W002"]  # The forms answer a lockout, in place of its middleware.
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

# Apps run on subdomains, which can set any cookie on their parent except a `__Host-` one.
# cookies.py renames ours for a browser that refuses those.
# Cookies ignore ports, so the id keeps two installations on one machine apart.
SECURE_COOKIES = _url.scheme == "https" or DASHBOARD_HOST.endswith(".localhost")
COOKIE_PREFIX = "__Host-" if SECURE_COOKIES else ""
SESSION_COOKIE_NAME = f"{COOKIE_PREFIX}session-{INSTALLATION_ID}"
CSRF_COOKIE_NAME = f"{COOKIE_PREFIX}csrf-{INSTALLATION_ID}"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_COOKIES
CSRF_FAILURE_VIEW = "grading.site.errors.stale_form"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:", "blob:"],
        # Firefox takes an app's download of a blob: or data: address for a move of its frame.
        "frame-src": [SELF, f"*.{DASHBOARD_HOST}:*", "blob:", "data:"],
        "frame-ancestors": [NONE],
        "base-uri": [NONE],
        "object-src": [NONE],
        "form-action": [SELF],
    }
}

USE_I18N = False
TIME_ZONE = "UTC"
LOGGING = logs.configuration(
    env.str("FIRSTTRY_LOG_FORMAT", default="json" if TEAM else "text"),
    env.str("FIRSTTRY_LOG_LEVEL", default="debug" if DEBUG else "info" if TEAM else "warning"),
)
