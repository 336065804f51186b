"""What a script can do in the browser, and what is recorded of it."""

import http.server
import threading

import pytest

from benchmark.studies.models import Criterion
from tests.probes.support import script
from tests.support.probe_scripts import run_script

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
def tried(browser, monkeypatch):
    """Runs a script on a page. Its criteria are 1 to 9, with any fields that are given by key."""
    monkeypatch.setattr("benchmark.probes.programs.app.ACTION_SECONDS", 20)
    pages = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/" else 500)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Security-Policy", "script-src 'unsafe-inline'")
            self.end_headers()
            self.wfile.write(f"<!doctype html>{pages[-1]}".encode())

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def run(page, body, fields=None, **order):
        pages.append(page)
        criteria = [Criterion(key=key, **(fields or {}).get(key, {})) for key in "123456789"]
        return run_script(browser, script(body), run.address, criteria, **order)

    run.address = f"http://127.0.0.1:{server.server_port}/"
    yield run
    server.shutdown()
    server.server_close()


def said(found):
    return {key: (each.result, each.why) for key, each in found.items()}


def words(found):
    return [each.text for each in found.evidence if each.kind != "picture"]


def test_errors_and_steps_read_as_a_graders_do_and_hold_no_password(tried):
    page = """<input type="password" aria-label="Password"><p></p>
      <style>input, button { all: unset }</style>
      <button onclick="const { value } = document.querySelector('input');
        document.querySelector('p').textContent = value;
        console.error('Refused', value);
        fetch(`/in?as=${value}`).then(() => this.textContent = 'Done')">Sign in</button>"""
    body = """
    @criterion("1")
    def signing_in(app):
        page = app.pane(1)
        page.get_by_label("Password").fill("tr0ub4dor")
        page.get_by_role("button").click()
        page.get_by_text("Done").wait_for()
        app.picture("With tr0ub4dor")
        return fails("It says tr0ub4dor.")

    @criterion("2")
    def another_password(app):
        page = app.pane(1)
        page.get_by_label("Password").fill("c0rrect-h")
        page.get_by_role("button").click()
        app.picture("Again")
        return works()
    """
    found = tried(page, body)

    assert found["1"].why == "It says (password)."
    own = tried.address.replace("127.0.0.1", "localhost")
    assert words(found["1"]) == [
        "Opened the app",
        "Typed a password, which is not recorded, in 'Password'",
        "Clicked 'Sign in'",
        "Refused (password)",
        f"GET {own}in?as=(password) failed with status 500",
    ]
    first, second = (next(e for e in found[key].evidence if e.content) for key in "12")
    assert first.text == "With (password)"
    assert first.content == second.content  # Neither password can be seen.


@pytest.mark.parametrize(
    "besides",
    [
        "",
        # A frame with no address.
        """<iframe name="shown" src="javascript:'<p>'"></iframe><script>onload = () =>
          inner.contentWindow.oninput = ({ target }) => shown.document.body.innerText = target.value
        </script>""",
        # One that keeps being replaced.
        """<div id="box" hidden></div>
        <script>setInterval(() => box.innerHTML = "<iframe srcdoc=x></iframe>", 60)</script>""",
    ],
    ids=["alone", "no address", "replaced"],
)
def test_a_password_is_covered_in_an_inner_frame_too(tried, besides):
    page = """<style>* { font-family: monospace }</style><textarea></textarea><p></p>
      <input type="password" oninput="document.querySelector('textarea').value = value;
        document.querySelector('p').textContent = value">
      <script>if (top === window) document.write(`<iframe id="inner" src="/inner"></iframe>
        <iframe loading="lazy" src="/far-below" style="position: absolute; top: 99999px">
        </iframe>`)
      else document.write("<template>")</script>"""
    body = """
    def typing(password):
        def function(app):
            app.pane(1).frame_locator("#inner").locator("input").fill(password)
            return works()

        return function

    criterion("1")(typing("tr0ub4dor"))
    criterion("2")(typing("c0rrect-h"))
    """
    found = tried(page + besides, body)

    first, second = (next(e for e in found[key].evidence if e.content) for key in "12")
    assert first.content == second.content


def test_whatever_goes_wrong_in_a_function_is_unknown_in_a_plain_sentence(tried, capsys):
    body = """
    @criterion("1")
    def missing(app):
        app.pane(1).get_by_role("button", name="Add card").click(timeout=100)

    @criterion("2")
    def behind(app):
        return works()

    @criterion("3")
    def further_behind(app):
        return works()

    @criterion("4")
    def mistaken(app):
        return {}["slip"]

    @criterion("5")
    def silent(app):
        pass

    @criterion("6")
    def doubled(app):
        app.pane(1).get_by_text("Twin").click()

    @criterion("7")
    def leaving(app):
        raise SystemExit

    @criterion("8")
    def absent(app):
        return works() if app.shows(app.pane(1).get_by_text("Hidden"), 0.1) else fails("No.")
    """
    page = "<p>Twin</p><p>Twin</p><p hidden>Hidden</p>"
    needs = {"2": {"depends_on": ["1"]}, "9": {"depends_on": ["1"]}, "3": {"depends_on": ["9"]}}

    found = tried(page, body, needs)

    behind = ("unknown", "It depends on criterion 1, which could not be checked.")
    slip = "The probe's script met an error of its own here, which says nothing about the app."
    assert said(found) == {
        "1": ("unknown", "The probe did not find the button 'Add card'."),
        **dict.fromkeys("23", behind),
        **dict.fromkeys("457", ("unknown", slip)),
        "6": ("unknown", "The probe looked for 'Twin' and found several, so it could not tell."),
        "8": ("fails", "No."),
    }
    assert [each.kind for each in found["1"].evidence] == ["step", "picture"]
    log = capsys.readouterr().out
    assert """Line 16, in mistaken: return {}["slip"]\n  KeyError: 'slip'""" in log


def test_a_criterion_of_the_other_mode_is_not_judged_from_the_panes(tried):
    body = """
    @criterion("1")
    def keeping_a_page(app):
        global page
        page = app.pane(1)
        return works()

    @criterion("2")
    def asking_for_one(app):
        return fails() if app.pane(1) else works()

    @criterion("3")
    def using_the_kept_one(app):
        page.get_by_role("button").click()
        return fails()

    @criterion("4")
    def by_the_smoke_test(app):
        return works() if app.started("dev") else fails("It does not start.")

    @criterion("5")
    def by_a_smoke_test_that_met_a_fault(app):
        return works() if app.started("container") else fails("It does not start.")
    """
    in_dev = {key: {"mode": "dev"} for key in "234"}

    found = tried("<button>Go</button>", body, in_dev, started={"dev": False})

    cannot = ("unknown", "This is judged in dev mode, and the probe had the app in container mode.")
    assert list(said(found).values())[1:] == [
        cannot,
        cannot,
        ("fails", "It does not start."),
        ("unknown", "It is not known whether the app starts in container mode."),
    ]


def test_a_script_answers_dialogs(tried):
    page = """<p></p><button onclick="say(confirm('Sure?'))">Delete</button><script>
      const say = (text) => document.querySelector("p").append(`${text} `);
      say(prompt("Your name?"));
    </script>"""
    body = """
    @criterion("1")
    def answering(app):
        guest = app.pane(2).inner_text("p")
        app.answer("Ada")
        page = app.pane(1)
        page.click("button")
        app.answer(lambda message: message != "Sure?")
        page.click("button")
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("button")
        return works(f"{guest} {page.inner_text('p')} {app.dialogs[-1]}")
    """
    found = tried(page, body)["1"]

    assert found.why == "Guest Ada true false true Sure?"
    assert words(found)[3:6] == [
        "Answered 'Ada' to 'Your name?'",
        "Clicked 'Delete'",
        "Answered OK to 'Sure?'",
    ]


COLUMNS = """<style>section { float: left; width: 300px; height: 300px; user-select: none }</style>
  <section><h2>Open</h2><p id="card" style="cursor: grab">Milk</p></section>
  <section id="done"><h2>Done</h2></section>"""
NATIVE = """card.draggable = true;
  done.ondragover = (event) => event.preventDefault();
  done.ondrop = () => done.append(card);"""
POINTER = """let from, moves, over;
  card.onpointerdown = (event) => ([from, moves] = [event.timeStamp, 0]);
  onpointermove = (event) => {
    if (from && event.timeStamp - from > 200 && ++moves > 3) over = done.contains(event.target);
  };
  onpointerup = () => over && done.append(card);"""


@pytest.mark.parametrize("kind", [NATIVE, POINTER], ids=["native", "pointer"])
def test_one_helper_drags_in_both_ways(tried, kind):
    body = """
    @criterion("1")
    def moving(app):
        page = app.pane(1)
        app.drag(page.get_by_text("Milk"), page.locator("#done"))
        return works(page.inner_text("#done"))
    """
    found = tried(f"{COLUMNS}<script>{kind}</script>", body)["1"]

    assert found.why == "Done Milk"
    assert words(found) == ["Opened the app", "Dragged 'Milk' from 'Open' to 'Done'"]


def test_a_loud_page_and_an_eager_script_stay_within_the_limits(tried):
    page = "<script>for (let n = 0; n < 5000; n++) console.error(`${n} `.repeat(2000))</script>"
    body = """
    @criterion("1")
    def picturing(app):
        for _ in range(10):
            app.picture("Again")
        none = app.download(app.pane(1), lambda: None, 0.1)
        return works(f"{none} " + "long " * 1000)
    """
    found = tried(page, body)["1"]

    kinds = [each.kind for each in found.evidence]
    assert (kinds.count("picture"), 20 <= kinds.count("console") <= 25) == (9, True)
    assert max(map(len, [*words(found), found.why])) <= 1006
    assert found.why.startswith("None long")
    assert "Left out of the record: pictures after the first 8 of this criterion" in words(found)


def test_what_a_restart_breaks_in_an_old_page_is_not_recorded(tried):
    body = """
    @criterion("1")
    def restarting(app):
        page = app.pane(1)
        page.evaluate("console.error('Before')")
        app.restart()
        page.evaluate("console.error('Cut off')")
        page.reload()
        page.evaluate("console.error('After')")
        return works()
    """
    found = tried("<p>Notes</p>", body)["1"]

    assert words(found)[1:] == ["Before", "Restarted the app", "Reloaded the page", "After"]


def test_opening_the_same_page_again_is_a_step(tried):
    body = """
    @criterion("1")
    def reopening(app):
        app.pane(1).goto(app.address)
        app.pane(1).goto("/other")
        return works()
    """
    found = tried("<p>Notes</p>", body)["1"]

    steps = [each.text for each in found.evidence if each.kind == "step"]
    assert steps == ["Opened the app", "Reloaded the page", "Arrived at /other"]


def test_a_control_that_was_found_is_never_said_to_be_missing(tried):
    body = """
    from playwright.sync_api import TimeoutError

    def timed_out(*log):
        raise TimeoutError("\\n  - ".join(["ElementHandle.click: Timeout. Call log:", *log]))

    WAITING = ["attempting click action", "waiting for element to be visible, enabled and stable"]
    criterion("1")(lambda app: timed_out(*WAITING, "element is not enabled"))
    criterion("2")(lambda app: timed_out(*WAITING, "performing click action"))
    """
    assert [why for _, why in said(tried("", body)).values()] == [
        "The probe found a control that it needs and could not use it.",
        "The probe used a control that it needs, and the page did not answer in time.",
    ]


def test_a_second_person_who_only_looks_has_a_step(tried):
    body = """
    @criterion("1")
    def looking(app):
        app.pane(2)
        app.pane(2)
        return fails("Nothing.")
    """
    found = tried("<p>Notes</p>", body)["1"]

    assert [(e.pane, e.text) for e in found.evidence] == [(2, "Opened the app"), (2, "At the end")]
