"""Reading and checking a script, and checking what its container says."""

import base64

import pytest

from benchmark.artifacts.secret_scan import Secrets
from benchmark.inputs import BadInput
from benchmark.probes import answers, scripts
from tests.support.probes import SCRIPT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_script_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    text, path = f"{SCRIPT}# Café\n", tmp_path / "probe.py"
    path.write_bytes(text.replace("\n", ending).encode(encoding))

    assert scripts.read(str(path)) == text


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (SCRIPT + "def broken(:", "Line 8 is not valid Python"),
        (SCRIPT + "return 1", "Line 8 is not valid Python: 'return' outside function"),
        (SCRIPT + "\0", "not valid Python"),
        (SCRIPT + "(" * 5000, "not valid Python"),
        (SCRIPT + "x = " + "-" * 50_000 + "1", "not valid Python"),
        (SCRIPT.replace('"3"', "7"), r"Line 4: the task has no criterion '7'\. Its keys: 3, 4\."),
        (SCRIPT + SCRIPT, "Line 11: line 4 already tries criterion '3'"),
        (SCRIPT.replace("def ", "async def "), "Line 5: .* plain function"),
        ("print('hello')", "tries no criterion"),
        (SCRIPT + "#" * 200_000, "Keep it to 200,000"),
    ],
    ids=lambda each: each[-12:],
)
def test_a_faulty_script_is_refused_with_its_place(text, problem):
    with pytest.raises(BadInput, match=problem):
        scripts.check(text, ["3", "4"])


def test_checking_a_script_does_not_run_it(tmp_path):
    scripts.check(f"{SCRIPT}open({str(tmp_path / 'ran')!r}, 'w')\ncriterion(key)(home)", ["3"])

    assert not list(tmp_path.iterdir())


def answer(*evidence, **more):
    usual = {"key": "1", "result": "fails", "why": "", "unanswered": [], "has_crashed": False}
    return answers.Answer.model_validate(usual | more | {"evidence": evidence})


def test_what_the_container_sends_is_bounded_and_cleaned():
    page = base64.b64encode(b"<svg onload=alert(1)>").decode()
    evidence = [
        {"kind": "picture", "text": "At the end", "pane": 1, "picture": page},
        {"kind": "download", "text": "Downloaded", "pane": 1, "content": "a\0," * 99_999},
        *[{"kind": "step", "text": "\x1b[31mClicked\0 " + "on " * 999, "pane": 2}] * 300,
    ]

    found = answers.Reader(Secrets([])).found_in(answer(*evidence, why="One\n\x07 line"))

    download, *steps, no_picture, no_more = found.evidence
    assert found.why == "One line"
    assert (download.content_type, len(download.content) < 50_010) == ("text/plain", True)
    assert (len(steps), steps[0].text[:10], len(steps[0].text) < 1010) == (200, "Clicked on", True)
    assert "a picture that was no WebP image" in no_picture.text
    assert no_more.text == "Left out of the record: steps after the first 200 of this criterion"


@pytest.mark.parametrize(
    ("kind", "host", "is_lacking"),
    [
        ("script", "cdn.tailwindcss.com", True),
        ("stylesheet", "cdn.jsdelivr.net", True),
        ("websocket", "rooms.example.com", True),
        ("stylesheet", "fonts.googleapis.com", False),
        ("image", "avatars.example.com", False),
        ("fetch", "localhost", False),
        ("fetch", "api.app", False),  # A service's name, which no person's browser knows either.
    ],
)
def test_only_a_site_that_a_page_may_need_excuses_a_failure(kind, host, is_lacking):
    request = {"kind": kind, "host": host, "path": "", "why": "net::ERR_NAME_NOT_RESOLVED"}

    assert answers.lacking_site(answer(unanswered=[request]), ["api.app"]) == host * is_lacking
