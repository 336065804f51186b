"""The HTTP interface, as described in docs/api.md."""

import json
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

import csv_export
from rooms import HOME, Rooms
from store import COLUMNS, NotFound, Record, Store
from websocket import WebSocket, accept_key

STATIC = Path(__file__).parent / "static"
# Not from mimetypes, which on Windows may call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
MAX_BODY = 16 * 1024
MAX_LENGTH = {"title": 80, "author": 40, "text": 500}

log = logging.getLogger(__name__)


class BadRequest(Exception):
    pass


def text_field(body: Record, name: str) -> str:
    value = body.get(name)
    if not isinstance(value, str) or not 0 < len(value.strip()) <= MAX_LENGTH[name]:
        raise BadRequest(f"The {name} must have 1 to {MAX_LENGTH[name]} characters.")
    return value.strip()


def column_field(body: Record) -> str:
    value = body.get("column_id")
    if not isinstance(value, str) or value not in COLUMNS:
        raise BadRequest(f"The column_id must be one of: {', '.join(COLUMNS)}.")
    return value


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64
    # On Windows this option would let two servers share one port.
    allow_reuse_address = os.name != "nt"

    def __init__(self, address: tuple[str, int], store: Store) -> None:
        super().__init__(address, Handler)
        self.store = store
        self.rooms = Rooms()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def page(self) -> None:
        self.asset("index.html")

    def asset(self, name: str) -> None:
        path = STATIC / name
        if path.suffix not in MEDIA_TYPES or not path.is_file():
            raise NotFound("There is no such file.")
        self.reply(200, MEDIA_TYPES[path.suffix], path.read_bytes())

    def list_boards(self) -> None:
        self.reply_json(200, self.server.store.boards())

    def show_board(self, board_id: str) -> None:
        self.reply_json(200, self.server.store.board(board_id))

    def add_board(self) -> None:
        board = self.server.store.add_board(text_field(self.read_json(), "title"))
        self.server.rooms.publish(HOME, "board.added", board)
        self.reply_json(201, board)

    def add_card(self, board_id: str) -> None:
        body = self.read_json()
        card = self.server.store.add_card(
            board_id, column_field(body), text_field(body, "text"), text_field(body, "author")
        )
        self.server.rooms.publish(board_id, "card.added", card)
        self.reply_json(201, card)

    def move_card(self, card_id: str) -> None:
        card = self.server.store.move_card(card_id, column_field(self.read_json()))
        self.server.rooms.publish(card["board_id"], "card.moved", card)
        self.reply_json(200, card)

    def add_comment(self, card_id: str) -> None:
        body = self.read_json()
        card = self.server.store.card(card_id)
        comment = self.server.store.add_comment(
            card["id"], text_field(body, "text"), text_field(body, "author")
        )
        self.server.rooms.publish(card["board_id"], "comment.added", comment)
        self.reply_json(201, comment)

    def export(self, board_id: str) -> None:
        board = self.server.store.board(board_id)
        self.reply(200, "text/csv", csv_export.render(board), csv_export.filename(board))

    def watch(self, room: str = HOME) -> None:
        key = self.headers.get("Sec-WebSocket-Key")
        if not key or self.headers.get("Upgrade", "").lower() != "websocket":
            raise BadRequest("This address takes only WebSocket connections.")
        socket = WebSocket(self.rfile, self.wfile)
        # Join before answering, so that no event falls between the two.
        with self.server.rooms.joined(room, socket):
            self.send_response(101)
            self.send_header("Upgrade", "websocket")
            self.send_header("Connection", "Upgrade")
            self.send_header("Sec-WebSocket-Accept", accept_key(key))
            self.end_headers()
            socket.serve()
        self.close_connection = True

    def dispatch(self) -> None:
        method = "GET" if self.command == "HEAD" else self.command
        request = f"{method} {self.path.partition('?')[0]}"
        try:
            for pattern, action in ROUTES.items():
                if match := re.fullmatch(pattern, request):
                    action(self, *match.groups())
                    return
            raise NotFound("There is nothing at this address.")
        except BadRequest as error:
            self.reply_json(400, {"error": str(error)})
        except NotFound as error:
            self.reply_json(404, {"error": str(error)})
        except ConnectionError:
            raise
        except Exception:
            log.exception("%s failed", request)
            self.reply_json(500, {"error": "The server ran into an error."})

    do_GET = do_HEAD = do_POST = do_PATCH = dispatch

    def handle(self) -> None:
        # Browsers drop idle connections all the time.
        with suppress(ConnectionError):
            super().handle()

    def read_json(self) -> Record:
        with suppress(ValueError):
            length = int(self.headers.get("Content-Length", ""))
            if 0 < length <= MAX_BODY:
                body = json.loads(self.rfile.read(length))
                if isinstance(body, dict):
                    return body
        raise BadRequest("Send a JSON object of up to 16 KiB, with a Content-Length.")

    def reply_json(self, status: int, data: object) -> None:
        self.reply(status, "application/json", json.dumps(data).encode())

    def reply(self, status: int, media_type: str, body: bytes, filename: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        if filename:
            self.send_header("Content-Disposition", f'attachment; filename="{filename}"')
        if status >= 400:
            # The request's body may be unread, and would be taken for the next request.
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        log.info("%a %s", self.requestline, code)


ROUTES: dict[str, Callable[..., None]] = {
    r"GET /(?:boards/\w+)?": Handler.page,
    r"GET /static/(\w+\.\w+)": Handler.asset,
    r"GET /api/boards": Handler.list_boards,
    r"POST /api/boards": Handler.add_board,
    r"GET /api/boards/(\w+)": Handler.show_board,
    r"GET /api/boards/(\w+)/export\.csv": Handler.export,
    r"POST /api/boards/(\w+)/cards": Handler.add_card,
    r"PATCH /api/cards/(\d+)": Handler.move_card,
    r"POST /api/cards/(\d+)/comments": Handler.add_comment,
    r"GET /ws": Handler.watch,
    r"GET /ws/boards/(\w+)": Handler.watch,
}
