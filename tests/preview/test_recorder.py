"""What the shim reports of an app, as the workbench words it before sending it to the server."""

import re
from contextlib import suppress

import pytest
from playwright.sync_api import TimeoutError as BrowserTimeout

from tests.preview.support import at, change

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LISTEN = """async () => {
  const { listen } = await import("/static/js/workbench/reports.js");
  window.recorded = [];
  listen(one, { record: (entry) => recorded.push(entry), onLoad() {} });
  window.ends = 0;
  one.hear("no more", () => (ends += 1));
}"""


class Recording:
    def __init__(self, bench, launch):
        self.bench, self.page, self.frame = bench, bench.page, bench.open(launch, "/start")
        self.page.evaluate(LISTEN)

    def show(self, html):
        self.frame.goto(self.frame.url.partition("/start")[0] + at("/start", html=html))
        return self.frame

    def entries(self, count):
        """All since the last time, once there are that many and no more are on their way."""
        with suppress(BrowserTimeout):
            self.page.wait_for_function(f"() => recorded.length >= {count}", timeout=20_000)
        self.frame.evaluate("top.postMessage({ firsttry: 'no more' }, '*')")
        self.bench.until("ends")
        return self.page.evaluate("(ends = 0, recorded.splice(0))")

    def expect(self, *texts, order=list):
        assert order(each["text"] for each in self.entries(len(texts))) == order(texts)

    def drag(self, source, target):
        self.frame.locator(source).hover()
        self.page.mouse.down()
        box = self.frame.locator(target).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 4, steps=4)
        self.page.mouse.up()


@pytest.fixture
def recording(bench, launch):
    return Recording(bench, launch)


def test_steps_are_told_in_words(recording):
    frame, keyboard = recording.show(FORM), recording.page.keyboard
    answers = iter(["", None, "Sprint 9"])
    recording.page.on(
        "dialog", lambda d: d.dismiss() if (a := next(answers)) is None else d.accept(a)
    )
    frame.get_by_label("Card text").click()
    keyboard.type("helo")
    keyboard.press("Backspace")
    keyboard.type("lo\n")
    frame.get_by_placeholder("Comment").click()
    keyboard.type("one\ntwo")
    frame.locator("#second button").click()
    frame.get_by_label("Colour").select_option("b")
    frame.get_by_text("Anonymous").click()
    frame.get_by_title("Delete").click()
    frame.evaluate("document.querySelector('#second button').click()")  # The app's own doing.
    keyboard.press("Escape")
    keyboard.type("secret")
    keyboard.press("Control+m")
    frame.get_by_text("Title").dblclick()
    frame.get_by_text("Ask").click()
    with frame.expect_navigation():
        frame.get_by_text("Next").click()
    with frame.expect_navigation():
        # `one.reload()` opens the page anew if its shim has yet to answer the greeting.
        recording.page.evaluate("one.tell('reload')")
    recording.expect(
        "Typed 'hello' in 'Card text'",
        "Pressed Enter in 'Card text'",
        "Typed 'one two' in 'Comment'",
        "Clicked 'Add card' under 'To improve'",
        "Chose 'Blue' in 'Colour'",
        "Ticked 'Anonymous'",
        "Clicked 'Delete'",
        "Pressed Escape",
        "Pressed Ctrl+M on 'Delete'",
        "Clicked 'Title'",
        "Double-clicked 'Title'",
        "Clicked 'Ask'",
        "Closed the alert 'Hello'",
        "Answered Cancel to 'Sure?'",
        "Answered 'Sprint 9' to 'Name?'",
        "Clicked 'Next'",
        "Arrived at /board/7",
        "Reloaded the page",
    )


FORM = """<form onsubmit="return false"><label>Card text <input></label><button>Go</button></form>
<textarea placeholder="Comment"></textarea>
<div><h2>Went well</h2><button>Add card</button></div>
<div id=second><h2>To improve</h2><button>Add card</button></div>
<label>Colour <select><option>Red<option value=b>Blue</select></label>
<label><input type=checkbox> Anonymous</label>
<button title=Delete>&times;</button> <span>Title</span>
<button onclick="alert('Hello'); confirm('Sure?'); prompt('Name?')">Ask</button>
<a href=/board/7>Next</a>"""

COLUMNS = """<style>section {{ float: left; width: 180px; height: 200px }} p {{ {} }}</style>
<main><section><h2>Went well</h2>
<div><p id=a {card}>Tests<p id=b {card}>Pairing</div></section>
<section id=takes><h2>To improve<b>0</b></h2><div></div></section>
<section id=refuses><h2>Actions</h2></section></main><script>{}</script>"""
NATIVE = "takes.ondragover = takes.ondrop = (event) => event.preventDefault()"
# As the libraries do: the card itself leaves its list, and follows the pointer.
BY_POINTER = """let held;
onpointerdown = ({ target }) => (held = target.closest("p"));
onpointermove = ({ x, y }) => held && (held.style = `position: fixed; margin: 0; inset: ${y - 5}px auto auto ${x - 5}px`);
onpointerup = () => {
  for (const end = Date.now() + 150; Date.now() < end; );  // The click comes only after this.
  held &&= held.style = null;
};"""  # noqa: E501


def test_drags_say_what_went_where(recording):
    recording.show(COLUMNS.format("", NATIVE, card="draggable=true"))
    recording.drag("#a", "#takes")
    recording.drag("#b", "#refuses")
    recording.expect(
        "Dragged 'Tests' from 'Went well' to 'To improve'",
        "Dragged 'Pairing' from 'Went well' to 'Actions', but the drop was not accepted",
    )
    recording.show(COLUMNS.format("cursor: grab; user-select: none", BY_POINTER, card=""))
    recording.drag("#a", "#takes")
    recording.drag("#b", "#a")
    recording.expect(
        "Dragged 'Tests' from 'Went well' to 'To improve'", "Dragged 'Pairing' onto 'Tests'"
    )


SIGN_IN = """<form action=/echo><input name=w aria-label=Word type=password id=word
  oninput="console.error('so far', value)"></form>
<button onclick="word.type = 'text'">Show</button>
<button onclick="word.outerHTML = `<input aria-label=Swapped value='${word.value}'>`">Swap</button>
<label>Repeat the password <input></label><p id=out></p>"""


def test_a_password_is_in_no_entry(recording, new_page):
    frame, keyboard, password = recording.show(SIGN_IN), recording.page.keyboard, "zq7 &x/Kv9"
    frame.get_by_label("Word", exact=True).click()
    keyboard.type(password[:4])
    frame.get_by_text("Show").click()
    frame.get_by_label("Word", exact=True).press("End")
    keyboard.type(password[4:-1])
    frame.get_by_text("Swap").click()
    frame.get_by_label("Swapped").press("End")
    keyboard.type(password[-1])
    frame.get_by_label("Repeat").fill("jj4wm")
    frame.evaluate("text => out.textContent = text", f"Yours is {password}")
    frame.get_by_text("Yours is").click()
    frame = recording.show("<a download=users.csv id=save>Save</a>")  # It outlasts the page.
    frame.evaluate(
        """async (word) => {
          console.error({ word, password: "from-last-week" });
          await fetch(`/text?status=401&${new URLSearchParams({ word })}`);
          save.href = URL.createObjectURL(new Blob([`ann,${word}`]));
          save.click();
        }""",
        password,
    )
    recording.bench.until("recorded.some((each) => each.content)")
    entries = recording.entries(1)
    texts = [each["text"] for each in entries]
    assert re.findall(r"zq|Kv|jj4|last-week", str(entries)) == []
    assert texts.count("Typed a password, which is not recorded, in 'Word'") == 2
    assert "Typed a password, which is not recorded, in 'Swapped'" in texts
    assert "Clicked 'Yours is (password)'" in texts
    assert texts[-3:-1] == [
        '{"word": "(password)", "password": "(password)"}',
        "GET http://localhost:3000/text?status=401&word=(password) failed with status 401",
    ]
    assert entries[-1]["content"] == "ann,(password)"


def test_a_frame_inside_the_app_is_recorded_too_but_not_its_password(recording):
    inner = at("/inner", html=f"{SIGN_IN}<a href=#more>More</a>")
    frame = recording.show(f"<iframe src='{inner}' width=600></iframe>").frame_locator("iframe")
    frame.get_by_text("More").click()
    frame.get_by_label("Word", exact=True).fill("zq7Kv9")
    frame.get_by_text("Show").click()
    recording.expect(
        "Clicked 'More'",
        "so far (password)",
        "Typed a password, which is not recorded, in 'Word'",
        "Clicked 'Show'",
    )


FAIL = """async () => {
  const ask = (method, url) => new Promise((done) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.onloadend = done;
    request.send();
  });
  console.error("%cCannot %s:", "color: red", "save", { id: 7, get never() { throw 1; } });
  await fetch("/text?status=500", { method: "post" });
  await fetch("http://localhost:3001/text").catch(() => {});
  await fetch("/text");
  await fetch("/silence", { signal: AbortSignal.abort() }).catch(() => {});
  await ask("PUT", "/text?status=404");
  await ask("GET", "http://localhost:4999/");
  await ask("GET", "/text");
  new WebSocket("ws://localhost:4999/live");
  const socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onopen = () => socket.send("drop");
}"""


def test_errors_and_failed_requests_read_as_on_localhost(recording, new_page):
    new_page.provokes("boom", "unheeded", "Cannot save")
    script = at("/text", type="text/javascript", text="null.boom")
    frame = recording.show(f"<script src={script}></script><img src=/text?status=403>")
    thrown, image = recording.entries(2)
    assert thrown["text"].splitlines() == [
        "Uncaught TypeError: Cannot read properties of null (reading 'boom')",
        f"  at http://localhost:3000{script}:1:6",
    ]
    assert image["text"] == "GET http://localhost:3000/text?status=403 failed with status 403"
    assert [(each["kind"], each["isLoading"]) for each in (thrown, image)] == [
        ("console", True),
        ("request", True),
    ]
    frame.evaluate(FAIL)
    frame.evaluate("void setTimeout(() => Promise.reject('unheeded'))")
    recording.expect(
        'Cannot save: {"id": 7, "never": …}',
        "POST http://localhost:3000/text?status=500 failed with status 500",
        "GET http://localhost:3001/text failed with no answer",
        "PUT http://localhost:3000/text?status=404 failed with status 404",
        "GET http://localhost:4999/ failed with no answer",
        "The socket ws://localhost:4999/live could not connect",
        "The socket ws://localhost:3000/socket was cut off with code 1006",
        "Uncaught (in promise) unheeded",
        order=sorted,
    )


def test_a_style_sheet_is_not_blamed_for_its_import(recording):
    sheet = at("/text", type="text/css", text="@import '/text?status=404'; p { color: red }")
    recording.show(f"<link rel=stylesheet href='{sheet}'>")
    recording.expect("GET http://localhost:3000/text?status=404 failed with status 404")


CSV = "card,author\r\ncafé,Ann\r\n"
ATTACHED = at("/text", 'Content-Disposition: attachment; filename="board.csv"', text=CSV)
SAVE = "Object.assign(document.createElement('a'), { download: 'board.csv', href })"
DOWNLOADS = {
    "a blob": f"const href = URL.createObjectURL(new Blob([csv])); {SAVE}.click();"
    "URL.revokeObjectURL(href)",
    "data": f"const href = 'data:text/csv,' + encodeURIComponent(csv); {SAVE}"
    ".dispatchEvent(new MouseEvent('click'))",
    "a link": f"const href = '{at('/text', text=CSV)}'; {SAVE}.click()",
    "a link to a page": f"const href = '{at('/text', text=CSV, type='text/html')}';"
    f"Object.assign({SAVE}, {{ target: '_blank' }}).click()",
    "a move": f"location.href = '{ATTACHED}&gzip=1'",
    "a new tab": f"open('http://localhost:3001{ATTACHED}')",
}


def test_downloads_come_with_their_text_and_the_app_is_asked_once(recording, app, back_end):
    frame = recording.show("")
    for way, script in DOWNLOADS.items():
        frame.evaluate(f"(csv) => {{ {script} }}", CSV)
        [entry] = recording.entries(1)
        found = way, entry["kind"], entry["text"], entry.get("content")
        assert found == (way, "download", "Downloaded 'board.csv' (24 bytes)", CSV)
    assert (app.seen.count("/text"), back_end.seen.count("/text")) == (3, 1)


def test_a_file_that_is_no_text_is_only_named_and_one_that_fails_is_a_failure(recording):
    frame = recording.show("")
    frame.evaluate(f"const href = URL.createObjectURL(new Blob(['\\0'])); {SAVE}.click()")
    [entry] = recording.entries(1)
    assert (entry["text"], entry.get("content")) == ("Downloaded 'board.csv' (1 byte)", None)
    frame.evaluate(f"() => {{ const href = '/text?status=500'; {SAVE}.click() }}")
    recording.expect("GET http://localhost:3000/text?status=500 failed with status 500")


def test_the_gateways_own_notice_is_no_error_of_the_apps(recording, launch):
    change(launch, addresses={}, status="starting")
    recording.show("").get_by_text("The app is starting").click()
    assert recording.entries(0) == []


FLOOD = """() => {
  const forge = (more) => top.postMessage({ firsttry: "record", ...more }, "*");
  forge({ kind: "picture", parts: ["a picture"] });
  forge({ kind: "constructor", parts: ["a kind"] });
  forge({ kind: "step", parts: [{ length: 5 }] });
  forge({ kind: "download", parts: ["word ".repeat(1e6), "word ".repeat(1e6)], head: "text" });
  for (let count = 0; count < 9; count++) forge({ kind: "request", parts: ["", `/poll?${count}`] });
  for (let count = 0; count < 300; count++) console.error(count, "word ".repeat(count < 9 ? 9_999 : 0));
}"""  # noqa: E501


def test_a_loud_or_lying_app_is_bounded_and_that_is_said(recording):
    recording.show("").evaluate(FLOOD)
    entries = recording.entries(110)
    kept = [each for each in entries if not each.get("isNotice")]
    kinds = [each["kind"] for each in kept]
    assert (kinds.count("download"), kinds.count("request")) == (1, 3)
    assert 20 <= kinds.count("console") == len(kinds) - 4 < 50
    assert max(len(each["text"]) for each in kept) <= 1_010
    assert {each["text"] for each in entries if each.get("isNotice")} == {
        "Left out of the record: errors that came too fast",
        "Left out of the record: further repeats of an error",
    }
