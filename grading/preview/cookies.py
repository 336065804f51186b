"""Keeps an app's cookies in its pane, and the pane's own cookie out of the app."""

from collections.abc import Callable

from django.conf import settings

from grading.preview import mappings
from grading.preview.calls import LOOPBACK_NAMES, Asked
from grading.preview.visits import COOKIE_NAME

MOST_EXPIRY_BYTES = 100_000  # Chromium refuses a reply with more than 256 KiB of headers.


def pane_cookie(value: str) -> str:
    secure = "; Secure" if settings.SECURE_COOKIES else ""
    return f"{COOKIE_NAME}={value}; Path=/; HttpOnly; SameSite=Lax; Priority=High{secure}"


def of_app(asked: Asked) -> list[str]:
    return [pair for pair in asked.cookies if pair.partition("=")[0] != COOKIE_NAME]


def confined(line: str, record: Callable[[str], None]) -> str | None:
    """A Set-Cookie line for this pane alone, or None if localhost could not have set it."""
    pair, *attributes = line.split(";")
    if pair.lstrip("= \t").partition("=")[0].strip() == COOKIE_NAME:
        return None
    kept = [pair]
    for attribute in attributes:
        name, _, value = (part.strip().lower() for part in attribute.partition("="))
        if name == "domain" and value:
            if value.removeprefix(".") not in LOOPBACK_NAMES:
                return None
            record(mappings.COOKIE_DOMAIN)
        elif name == "secure" and not settings.SECURE_COOKIES:
            record(mappings.SECURE_COOKIE)
        elif settings.SECURE_COOKIES or (name, value) != ("samesite", "none"):  # Needs Secure.
            kept.append(attribute)
    return ";".join(kept)


def expiries(pairs: list[str], path: str, domain: str = "") -> list[str]:
    """Set-Cookie lines that remove cookies which came with a request for this path."""
    folders = [path[:end] for end, character in enumerate(path) if character == "/"]
    paths = dict.fromkeys(["/", *folders, *(f"{folder}/" for folder in folders), path])
    scope = (f"; Domain={domain}" if domain else "") + "; Secure" * settings.SECURE_COOKIES
    names = dict.fromkeys(pair.partition("=")[0] if "=" in pair else "" for pair in pairs)
    lines: list[str] = []
    size = 0
    for cookie_path in (each for each in paths if each and ";" not in each):
        for name in names:
            line = f"{name}=gone; Max-Age=0; Path={cookie_path}{scope}"
            size += len(line) + len("set-cookie: \r\n")
            if size > MOST_EXPIRY_BYTES:
                return lines
            lines.append(line)
    return lines
