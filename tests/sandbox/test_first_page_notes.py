"""The browser shows untrusted pages, so its answer is checked, and its words are bounded."""

import base64
import json

import pytest

from benchmark.artifacts.secret_scan import Secrets
from benchmark.probes import first_page
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from tests.support.pictures import WEBP

HUGE = WEBP[:26] + b"\xff\x3f\xff\x3f" + WEBP[30:]


def answer(picture=WEBP, **fields):
    files = dict.fromkeys(["desktop", "phone", "thumbnail"], base64.b64encode(picture).decode())
    plain = {"is_blank": False, "is_loading": False, "errors": [], "failed": []}
    return json.dumps(files | plain | fields).encode()


def failed(host, kind="script", why="net::ERR_NAME_NOT_RESOLVED"):
    return {"kind": kind, "host": host, "path": "/a.js", "why": why}


def notes(outbound=False, **fields):
    seen = first_page.read(answer(**fields))
    return first_page.notes_on(seen, Secrets([]), ["api.internal.app"], outbound=outbound)


@pytest.mark.parametrize(
    "given",
    [
        b"",
        b"[]",
        answer(b"<svg onload=alert(1)>"),
        answer(HUGE),
        answer(WEBP + bytes(first_page.LARGEST_BYTES)),
        answer(errors=[{}]),
        answer(is_blank=True, is_loading=True),
    ],
    ids=range(7),
)
def test_an_answer_that_cannot_be_used_is_our_fault(given):
    with pytest.raises(EnvironmentFault):
        first_page.read(given)


@pytest.mark.parametrize(
    "request_",
    [
        failed("localhost", "document", "net::ERR_CONNECTION_RESET"),
        failed("localhost", "script", "net::ERR_INSUFFICIENT_RESOURCES"),
    ],
)
def test_so_is_a_page_that_the_browser_did_not_get(request_):
    with pytest.raises(EnvironmentFault, match=request_["why"]):
        notes(is_blank=True, failed=[request_])


def test_an_error_is_quoted_as_one_short_clean_line():
    found = notes(errors=["\x1b[31m`a`\x00\n" + "word " * 900, "Second"])

    assert found.diagnosis.startswith("The first page has a script error: `'a' word word")
    assert len(found.diagnosis) < 260
    assert found.telling_lines.splitlines()[1:] == ["Second"]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        (failed("cdn.example"), "The first page needs `cdn.example`, and this study keeps"),
        (failed("api.example", "fetch"), "The first page needs `api.example`"),
        (failed("fonts.example", "stylesheet"), "The first page is blank."),
        (failed("backend", "fetch"), "The first page is blank."),
        (failed("api.internal.app", "fetch"), "The first page is blank."),
        (failed("10.0.0.5", "fetch"), "The first page is blank."),
        (
            failed("localhost", why="HTTP 404"),
            "The first page is blank. It has a script error: `localhost/a.js could not be loaded",
        ),
    ],
)
def test_a_blank_page_is_excused_only_by_what_a_grader_could_reach(request_, words):
    assert notes(is_blank=True, failed=[request_]).diagnosis.startswith(words)


def test_a_page_that_only_looks_plainer_has_no_diagnosis_and_says_what_it_lacks():
    found = notes(failed=[failed("fonts.example", "font"), failed("styles.example")])

    assert (found.diagnosis, found.lacks) == ("", ["styles.example", "fonts.example"])


def test_an_open_network_that_leads_nowhere_is_not_called_closed():
    found = notes(outbound=True, is_blank=True, failed=[failed("cdn.example")])

    assert "could not be reached from this machine. That is no fault" in found.diagnosis
