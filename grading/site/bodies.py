"""Limits what a request may send, since Django writes all of it to disk before any view runs."""

from contextlib import suppress
from typing import Any

from channels.db import DatabaseSyncToAsync
from django.conf import settings
from django.http import parse_cookie

from benchmark.artifacts.limits import IMPORT_LIMITS
from grading.accounts import sessions, tokens
from grading.preview.calls import Asked, Message, Receive, Scope, Send
from grading.preview.replies import Reply

FROM_ANYONE = 16 << 20
FROM_PEOPLE = IMPORT_LIMITS.packed + FROM_ANYONE  # With room for the rest of the form.


class _TooLarge(Exception):
    pass


class LimitBodies:
    def __init__(self, application: Any) -> None:
        self._application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked, most, received = Asked(scope), FROM_ANYONE, 0

        async def admit(size: int) -> None:
            nonlocal most
            if size > most == FROM_ANYONE and await _is_known(asked):
                most = FROM_PEOPLE
            if size > most:
                raise _TooLarge

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            await admit(received)
            return message

        with suppress(_TooLarge):
            await admit(int(asked.header("content-length") or 0))
            await self._application(scope, counted, send)
            return
        cure = "Sign in, or send a token." if most == FROM_ANYONE else "Split it."
        await Reply(413, f"This is over {most >> 20:,} MiB. {cure}").send(asked, send)


async def _is_known(asked: Asked) -> bool:
    def look() -> bool:
        session = parse_cookie(asked.header("cookie")).get(settings.SESSION_COOKIE_NAME)
        token = asked.header("authorization").partition(" ")[2].strip()
        return bool(sessions.person_in(session) or tokens.bearer_of(token))

    return bool(await DatabaseSyncToAsync(look, thread_sensitive=False)())
