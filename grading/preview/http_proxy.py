"""Passes HTTP between a pane and its launch, streaming both ways."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx

from grading.preview import cors, downloads, headers, injection, mappings, own_address, replies
from grading.preview.admissions import Admission, in_background
from grading.preview.calls import Call, Headers, Receive, Send, decoded, encoded
from grading.preview.racing import first_of
from grading.preview.repeats import Repeats
from grading.preview.replies import Reply
from grading.preview.transport import url_of

CONNECT_SECONDS = 10
_REFUSALS = (400, 403, 421)


class HttpProxy:
    """One request and its reply."""

    def __init__(
        self,
        transport: httpx.AsyncHTTPTransport,
        admission: Admission,
        call: Call,
        receive: Receive,
        send: Send,
    ) -> None:
        self._transport, self._admission, self._call = transport, admission, call
        self._receive, self._send = receive, send
        self._body_read = asyncio.Event()
        asked = call.asked
        self._repeats = Repeats(asked)
        # A service worker may fetch a page now, to show it later.
        for_worker = asked.referring_target in admission.service_workers
        self._may_be_page = asked.method != "HEAD" and (asked.is_navigation or for_worker)

    async def run(self) -> None:
        if reply := await self._repeats.earlier_reply():
            await reply.send(self._call.asked, self._send)
            return
        if self._call.asked.header("service-worker"):
            self._admission.service_workers.add(self._call.asked.target)
        with suppress(ConnectionAbortedError):
            await first_of(self._forward(), self._browser_left(), self._admission.ended())

    async def _browser_left(self) -> None:
        await self._body_read.wait()
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _body(self) -> AsyncIterator[bytes]:
        more = True
        while more:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ConnectionAbortedError
            more = message.get("more_body", False)
            yield message.get("body", b"")
        self._body_read.set()

    async def _forward(self) -> None:
        asked = self._call.asked
        try:
            if not await self._may_be_sent():
                await self._refuse([])
                return
            reply = await self._ask()
        except httpx.TransportError:
            launch = await self._admission.current(now=True)
            await self._fail(replies.no_answer(asked, launch or self._call.launch))
            return
        try:
            lines = decoded(reply.headers.raw)
            lines = headers.for_browser(self._call, lines, self._admission.record)
            if not cors.allows(self._call, reply):
                await self._refuse(lines)
                return
            if reply.has_redirect_location:
                step = [line for line in lines if line[0] in ("location", "set-cookie")]
                await self._repeats.remember(Reply(reply.status_code, extra=step))
            else:
                await self._repeats.remember_answered()
            await self._pass_on(reply, lines)
        except (httpx.TransportError, httpx.DecodingError):
            return  # The server then cuts the connection, so the browser sees the reply cut short.
        finally:
            await reply.aclose()
        if asked.is_navigation and not self._admission.probed:
            self._admission.probed = True
            in_background(self._probe_host_check())
        await self._send({"type": "http.response.body"})

    async def _fail(self, reply: Reply) -> None:
        await self._repeats.remember(reply)
        await reply.send(self._call.asked, self._send)

    async def _refuse(self, lines: Headers) -> None:
        """A browser takes the cookies even of a reply that it keeps from the page."""
        call = self._call
        self._admission.record(mappings.no_cors(call.port, call.page_port))
        set_cookies = [line for line in lines if line[0] == "set-cookie"]
        await self._fail(replies.network_error(call.asked, "refused", set_cookies))

    async def _may_be_sent(self) -> bool:
        call, preflights = self._call, self._admission.preflights
        if call.is_between_ports and call.asked.mode == "same-origin":
            return False
        if not cors.needs_preflight(call) or preflights.permit(call):
            return True
        reply = await self._reach("OPTIONS", cors.preflight_headers(call, headers.for_app(call)))
        if reply.status_code == 204 or "content-length" in reply.headers:
            await reply.aread()  # So that the connection serves the call itself.
        await reply.aclose()
        return preflights.accept(call, reply)

    async def _ask(self) -> httpx.Response:
        asked = self._call.asked
        lines = headers.for_app(self._call)
        may_get_shim = self._may_be_page or asked.worker_kind
        if may_get_shim and asked.header("accept-encoding") not in ("", "identity"):
            lines = [line for line in lines if line[0] != "accept-encoding"]
            lines.append(("accept-encoding", injection.ENCODINGS))
        has_body = bool(asked.header("content-length") or asked.header("transfer-encoding"))
        if not has_body:
            self._body_read.set()
        return await self._reach(asked.method, lines, self._body() if has_body else None)

    async def _reach(
        self, method: str, lines: Headers, body: AsyncIterator[bytes] | None = None
    ) -> httpx.Response:
        try:
            return await self._request(method, self._call.target, lines, body)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            # Nothing was sent. A restart may have moved the app since we last read its row.
            if not (launch := await self._admission.current(now=True)):
                raise
            self._call = Call.of(self._call.asked, launch)
            return await self._request(method, self._call.target, lines, body)

    async def _request(
        self, method: str, target: str, lines: Headers, body: AsyncIterator[bytes] | None = None
    ) -> httpx.Response:
        if not self._call.address:
            raise httpx.ConnectError("The launch has no such port.")
        # "target" is sent as it is, where a URL would be tidied.
        extensions = {"target": target.encode("latin-1"), "timeout": {"connect": CONNECT_SECONDS}}
        request = httpx.Request(
            method,
            url_of(self._call),
            headers=encoded(lines),
            content=body,
            extensions=extensions,
        )
        return await self._transport.handle_async_request(request)

    async def _pass_on(self, reply: httpx.Response, lines: Headers) -> None:
        call = self._call
        dropped = {"content-length", "content-encoding", "accept-ranges"}
        is_page = self._may_be_page and injection.is_page(reply) and not call.asked.is_download
        is_worker = call.asked.worker_kind and injection.is_worker(reply)
        chunks = reply.aiter_bytes() if is_page or is_worker else reply.aiter_raw()
        if own_address.may_be_in(call, reply.headers.get("content-type", "")):
            encoding = "" if is_page or is_worker else reply.headers.get("content-encoding", "")
            chunks = own_address.watched(chunks, encoding, self._admission.record)
        if is_page:
            chunks = injection.injected(chunks, injection.shim_tag(call.asked))
        elif is_worker:
            chunks = injection.after_shim(chunks, call)
        else:
            dropped = {"content-length"} if "transfer-encoding" in reply.headers else set()
        if downloads.may_be_one(call, reply):
            chunks = downloads.watched(chunks, call, reply)
        kept = encoded([line for line in lines if line[0] not in dropped])
        await self._send(
            {"type": "http.response.start", "status": reply.status_code, "headers": kept}
        )
        async for chunk in chunks:
            await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def _probe_host_check(self) -> None:
        """The app is always told localhost. This finds out, for the record, whether it minds."""

        async def refuses(host: str) -> bool:
            lines = [("host", host), ("origin", f"http://{host}")]
            reply = await self._request("GET", "/favicon.ico", lines)
            await reply.aclose()
            return reply.status_code in _REFUSALS

        with suppress(httpx.TransportError, TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS):
                if await refuses(self._call.asked.host) and not await refuses(self._call.app_host):
                    self._admission.record(mappings.HOST_CHECK)
