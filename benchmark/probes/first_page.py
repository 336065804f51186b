"""What the browser saw of a first page: checking its answer, and putting it into words."""

import ipaddress
import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated

from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from benchmark.artifacts.secret_scan import Secrets
from benchmark.sandbox.diagnose.diagnosis import MOST_LINES
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.diagnose.logfile import clean, cut

logger = logging.getLogger(__name__)

LARGEST_BYTES = 2 << 20
LONGEST_SIDE = 2000
MOST_SITES = 5
NO_ANSWER = "The browser gave no picture. The page may have kept it busy, or used up its memory."
# Without one of these, a page can be blank or throw. Without a font or an image it only looks off.
VITAL = ("document", "script", "fetch", "xhr")
BROWSERS_OWN = ("net::ERR_INSUFFICIENT_RESOURCES", "net::ERR_NETWORK_CHANGED")
_SITE = re.compile(r"[a-z0-9.-]{1,250}\.(?!(localhost|local|internal)$)[a-z][a-z0-9-]{1,30}")


class FailedRequest(BaseModel):
    kind: str
    host: str
    path: str
    why: str


class Seen(BaseModel):
    desktop: Base64Bytes
    phone: Base64Bytes
    thumbnail: Base64Bytes
    is_blank: bool
    is_loading: bool  # Its scripts had still not all come when time ran out.
    errors: Annotated[list[str], Field(max_length=100)]
    failed: Annotated[list[FailedRequest], Field(max_length=100)]


@dataclass(frozen=True)
class Notes:
    diagnosis: str
    telling_lines: str
    lacks: list[str]


def read(answer: bytes) -> Seen:
    try:
        seen = Seen.model_validate_json(answer)
    except ValidationError:
        logger.warning("The browser gave no picture. It said: %r", answer[:500])
        raise EnvironmentFault(NO_ANSWER) from None
    if not all(map(is_small_webp, (seen.desktop, seen.phone, seen.thumbnail))):
        raise EnvironmentFault(NO_ANSWER)
    if seen.is_blank and seen.is_loading:
        raise EnvironmentFault("The page was still loading when the browser's time ran out.")
    return seen


def is_small_webp(data: bytes, most: int = LARGEST_BYTES) -> bool:
    if data[:4] != b"RIFF" or data[8:16] not in (b"WEBPVP8 ", b"WEBPVP8X"):
        return False
    sides = (data[24:27], data[27:30]) if data[15:16] == b"X" else (data[26:28], data[28:30])
    longest = max(int.from_bytes(side, "little") for side in sides)
    return len(data) <= most and 0 < longest <= LONGEST_SIDE


def notes_on(seen: Seen, secrets: Secrets, services: Collection[str], *, outbound: bool) -> Notes:
    def quoted(text: str) -> str:
        return cut(clean(" ".join(secrets.hide(text).split())), 200).replace("`", "'")

    outside = [each for each in seen.failed if is_outside(each, services)]
    for each in seen.failed:
        if each.why in BROWSERS_OWN or (each.kind == "document" and each not in outside):
            raise EnvironmentFault(f"The browser could not load the page: {quoted(each.why)}.")
    unloaded = [each for each in seen.failed if each.kind == "script" and each not in outside]
    errors = [f"{each.host}{each.path} could not be loaded ({each.why})" for each in unloaded]
    errors = list(dict.fromkeys(map(quoted, [*errors, *seen.errors])))[:MOST_LINES]
    vital = [each for each in outside if each.kind in VITAL]
    words = ["The first page is blank."] if seen.is_blank else []
    if vital and not unloaded and (seen.is_blank or errors or vital[0].kind == "document"):
        why = (
            "which could not be reached from this machine"
            if outbound
            else "and this study keeps running apps off the network"
        )
        words = [
            f"The first page needs `{quoted(vital[0].host)}`, {why}. That is no fault of the app, "
            "and it may work in a grader's browser."
        ]
    elif errors:
        where = "It" if seen.is_blank else "The first page"
        words.append(f"{where} has a script error: `{errors[0]}`.")
    lacks = list(dict.fromkeys(quoted(each.host) for each in [*vital, *outside]))[:MOST_SITES]
    return Notes(" ".join(words), "\n".join(errors) if errors[1:] or vital else "", lacks)


def is_outside(request: FailedRequest, services: Collection[str]) -> bool:
    """Whether a person's browser might have reached it, where ours could not."""
    if request.why.startswith("HTTP") or request.host in services:
        return False
    try:
        return ipaddress.ip_address(request.host).is_global
    except ValueError:
        return bool(_SITE.fullmatch(request.host))
