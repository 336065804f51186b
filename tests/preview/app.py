"""A small app that does what real ones do. It needs only the standard library, so that it also
runs in a container: `python app.py PORT...`. Most routes reply as their query tells them to.
"""

import base64
import gzip
import hashlib
import json
import struct
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

PAGE = "<!doctype html><html lang='en'><head><title>App</title></head><body><h1>Board</h1>{}"
SOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT, CLOSE = 1, 8


class App(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, host="127.0.0.1", port=0):
        super().__init__((host, port), Handler)
        self.address = f"{host}:{self.server_port}"
        self.only_host = None
        self.seen = []
        self.heard = []
        self.closes = []
        self.stream_ended = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.target = self.requestline.split()[1]
        path, _, query = self.target.partition("?")
        self.pairs = parse_qsl(query)
        self.query = dict(self.pairs)
        self.server.seen.append(path)
        self.server.heard.append(self.heard())
        if self.command == "OPTIONS":
            self.query["status"] = self.query.get("preflight", 200)
            self.pairs = [pair for pair in self.pairs if pair[1].startswith("Access-Control-")]
            return self.reply(b"")
        if self.server.only_host not in (None, self.headers["Host"]):
            return self.reply(b"This host is not allowed.", status=403)
        return getattr(self, f"at_{path.split('/')[1]}", self.at_page)()

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def start(self, status, kind, *headers):
        self.send_response(int(self.query.get("status", status)))
        self.send_header("Content-Type", self.query.get("type", kind))
        for line in [*headers, *(value for name, value in self.pairs if name == "header")]:
            self.send_header(*line.split(": ", 1))
        self.end_headers()

    def reply(self, body, kind="text/plain", *headers, status=200):
        if "gzip" in self.query:
            body, headers = gzip.compress(body), [*headers, "Content-Encoding: gzip"]
        self.start(status, kind, f"Content-Length: {len(body)}", *headers)
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
            self.server.seen.append("a chunk")
        self.rfile.readline()
        return body

    def heard(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        return {"method": self.command, "target": self.target, **headers}

    def at_page(self):
        self.body()
        self.reply(PAGE.format(self.query.get("html", "")).encode(), "text/html; charset=utf-8")

    def at_slow(self):
        time.sleep(float(self.query["seconds"]))
        self.at_page()

    def at_text(self):
        self.body()
        self.reply(self.query.get("text", "").encode())

    def at_echo(self):
        body = self.body()
        heard = {**self.heard(), "size": len(body), "end": body[-200:].decode("latin-1")}
        self.reply(json.dumps(heard).encode(), "application/json")

    def at_font(self):
        font = next(Path("/usr/share/fonts").rglob("DejaVuSerif.ttf"))
        self.reply(font.read_bytes(), "font/ttf")

    def at_silence(self):
        self.rfile.read(1)
        self.close_connection = True

    def at_reset(self):
        """Ends the connection with no answer, as a server that crashes does."""
        self.body()
        self.close_connection = True

    def at_digits(self):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = b"0123456789"[first : last + 1]
        self.reply(part, "text/html", f"Content-Range: bytes {first}-{last}/10", status=206)

    def at_cut(self):
        self.start(200, "text/plain", "Transfer-Encoding: chunked")
        self.wfile.write(b"4\r\nhalf\r\n")
        self.close_connection = True

    def at_events(self):
        """Sends one event and holds the stream open until the other end leaves."""
        self.start(200, "text/event-stream", "Connection: close")
        self.wfile.write(b"data: first\n\n")
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.stream_ended.set()

    def at_socket(self):
        """Says what it heard, then echoes. The texts "close" and "drop" end it."""
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + SOCKET_GUID).encode()).digest()
        headers = ["Upgrade: websocket", "Connection: Upgrade"]
        headers.append(f"Sec-WebSocket-Accept: {base64.b64encode(digest).decode()}")
        if offered := self.headers["Sec-WebSocket-Protocol"]:
            headers.append(f"Sec-WebSocket-Protocol: {offered.split(',')[-1].strip()}")
        self.start(101, "text/plain", *headers)
        self.close_connection = True
        self.send_frame(TEXT, json.dumps(self.heard()).encode())
        while message := self.read_message():
            kind, data = message
            if kind == CLOSE:
                self.server.closes.append((int.from_bytes(data[:2]), data[2:].decode()))
                return self.send_frame(CLOSE, data)
            if data == b"close":
                self.send_frame(CLOSE, (4001).to_bytes(2) + b"done")
                return self.read_message()
            if data == b"drop":
                break
            self.send_frame(kind, data)
        return None

    def send_frame(self, kind, data):
        size = bytes([len(data)]) if len(data) < 126 else struct.pack("!BQ", 127, len(data))
        if 126 <= len(data) < 2**16:
            size = struct.pack("!BH", 126, len(data))
        self.wfile.write(bytes([0x80 | kind]) + size + data)

    def read_message(self):
        if len(head := self.rfile.read(2)) < 2:
            return None
        size = head[1] & 0x7F
        if size >= 126:
            size = int.from_bytes(self.rfile.read(2 if size == 126 else 8))
        mask = (self.rfile.read(4) * (size // 4 + 1))[:size]
        data = (int.from_bytes(self.rfile.read(size)) ^ int.from_bytes(mask)).to_bytes(size)
        return head[0] & 0x0F, data if head[0] & 0x80 else data + self.read_message()[1]


if __name__ == "__main__":
    apps = [App("0.0.0.0", int(port)) for port in sys.argv[1:]]
    threading.Event().wait()
