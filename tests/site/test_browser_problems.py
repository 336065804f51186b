"""The watch that every browser test runs under."""

import pytest

pytestmark = pytest.mark.browser


def test_errors_failures_and_other_hosts_are_noted_unless_provoked(live, new_page):
    elsewhere = f"http://127.0.0.1:{live.port}/health"
    page = new_page(bypass_csp=True)
    page.goto(f"{live.url}/sign-in/")
    assert new_page.problems == []
    page.route("**/noisy.js", lambda route: route.fulfill(body="console.error('Oops')"))
    page.add_script_tag(url="/noisy.js")
    page.evaluate("url => fetch(url, { mode: 'no-cors' }).then(() => {}, () => {})", elsewhere)
    page.goto(f"{live.url}/nothing/")

    noted = {"Oops", f"Another host was asked: {elsewhere}", "404 GET /nothing/"}
    assert noted <= set(new_page.problems.unprovoked())
    new_page.provokes("^404 GET /nothing/")
    assert noted - set(new_page.problems.unprovoked()) == {"404 GET /nothing/"}
    new_page.problems.clear()
