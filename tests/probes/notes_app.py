"""A small app for probes to try. After the note "poison" it cannot start again."""

import http.server
import json
import os
import sys
from pathlib import Path

PAGE = b"""<!doctype html><h1>Notes</h1>
<form><input aria-label="Note"><button>Add</button></form>
<ul></ul><a href="/notes.csv">Export</a>
<script type="module">
  const show = async (options) => {
    const notes = await (await fetch("/notes", options)).json();
    document.querySelector("ul").innerHTML = notes.map((each) => `<li>${each}</li>`).join("");
  };
  document.forms[0].onsubmit = (event) => {
    event.preventDefault();
    show({ method: "POST", body: event.target[0].value });
  };
  show();
</script>"""
FILE = Path("notes.json")
notes = json.loads(FILE.read_text()) if FILE.exists() else []


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(
            *{
                "/notes": ("application/json", json.dumps(notes).encode()),
                "/notes.csv": ("text/csv", "\n".join(["note", *notes]).encode()),
                "/key": ("text/html", os.environ.get("API_KEY", "").encode()),
            }.get(self.path, ("text/html", PAGE))
        )

    def do_POST(self):
        notes.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        FILE.write_text(json.dumps(notes) if notes[-1] != "poison" else "not JSON")
        self.do_GET()

    def answer(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)


http.server.ThreadingHTTPServer((sys.argv[1], 8000), Handler).serve_forever()
