"""A to-do list with one fault: it keeps its items in memory, so a restart loses them."""

from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

PAGE = """<!doctype html><html lang="en"><title>To do</title>
<body style="max-width: 40rem; margin: 3rem auto; font: 2rem sans-serif">
<h1>To do</h1>
<form method="post">
  <label>New item <input name="item" style="font: inherit; width: 10em"></label>
  <button style="font: inherit">Add</button>
</form>
<ul>{}</ul>"""
items = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(PAGE.format("".join(f"<li>{escape(each)}" for each in items)).encode())

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        items.extend(parse_qs(form).get("item", []))
        self.send_response(303)
        self.send_header("Location", "/")
        self.end_headers()


ThreadingHTTPServer(("0.0.0.0", 8000), Handler).serve_forever()
