"""A request that the shim repeats reaches the app once."""

import pytest

from grading.preview import repeats
from grading.preview.calls import FAILED, SEEN_PATH
from tests.preview.support import NAVIGATION, at
from tests.support.services import start_redis

# Chromium refuses a reply with either of these.
MALFORMED = [
    ["Content-Disposition: attachment; filename=Smith, John.csv"],
    ["Location: /one", "Location: /other"],
]


def noted(key, attempt=""):
    return {"Accept": f"*/*, firsttry/{key}.{attempt}.3000.cors.same-origin."}


def test_a_write_that_is_repeated_reaches_the_app_once(visitor, app):
    moving = at("/echo/moving", "Location: /next", "Set-Cookie: id=1", status=303)
    for attempt in ["", "a", "b"]:
        reply = visitor.request("POST", moving, noted("one", attempt), content=b"x")
        assert (reply.status_code, reply.headers["location"]) == (303, "/next")
        assert reply.headers["set-cookie"] == "id=1"

    assert visitor.request("POST", "/echo", noted("two")).json()["accept"] == "*/*"
    assert visitor.request("POST", "/echo", noted("two", "a")).headers[FAILED] == "invalid"
    assert visitor.request("POST", "/echo/unsent", noted("three", "a")).status_code == 200
    for attempt in ["", "a"]:
        assert visitor.get("/reset", noted("four", attempt)).headers[FAILED] == "down"
    assert app.seen == ["/echo/moving", "/echo", "/echo/unsent", "/reset"]


def test_with_https_a_reply_may_have_been_dropped(visitor, app, settings):
    settings.URL = f"https://{settings.DASHBOARD_HOST}"
    for attempt in ["", "a"]:
        assert visitor.get("/text", noted("read", attempt)).status_code == 200
        reply = visitor.request("POST", "/echo", noted("write", attempt))
    assert reply.headers[FAILED] == "lost"
    assert app.seen.count("/echo") == 1


def test_the_gateway_tells_whether_a_navigation_arrived(visitor):
    def seconds_ago(method):
        return visitor.get(f"{SEEN_PATH}?method={method}&path=/page/caf%25C3%25A9").json()

    assert seconds_ago("POST") is None
    visitor.request("POST", "/page/caf%C3%A9?a=1", NAVIGATION)
    assert seconds_ago("POST") >= 0
    assert seconds_ago("GET") is None


@pytest.mark.browser
@pytest.mark.parametrize("headers", MALFORMED)
def test_a_reply_that_the_browser_refuses_is_asked_for_once_and_not_excused(
    bench, launch, app, headers
):
    frame = bench.open(launch)
    outcomes = frame.evaluate(
        """async (query) => {
            const add = (tag, fields) =>
                document.body.appendChild(Object.assign(document.createElement(tag), fields));
            const ended = (thing, type) => new Promise((end) => thing.addEventListener(type, end));
            const outcomes = [];
            for (const method of ["GET", "POST"]) {
                const target = add("iframe", {name: method});
                const action = `/page/form-${method}${query}`;
                if (method === "GET") target.src = action;
                else add("form", {action, method, target: method}).submit();
                await ended(target, "load");
                const call = fetch(`/page/fetch-${method}${query}`, {method});
                outcomes.push(await call.catch((error) => error.name));
                const request = new XMLHttpRequest();
                request.open(method, `/page/xhr-${method}${query}`);
                request.send();
                await ended(request, "error");
            }
            history.pushState(null, "", "/done");
            return outcomes;
        }""",
        at("", *headers),
    )
    assert outcomes == ["TypeError"] * 2
    assert [path for path in app.seen if path.startswith("/page/")] == [
        f"/page/{kind}-{method}" for method in ["GET", "POST"] for kind in ["form", "fetch", "xhr"]
    ]
    bench.until("one.path === '/done'")
    assert bench.page.evaluate("one.differences") == []


@pytest.mark.team
def test_a_teams_processes_share_the_keys_and_serve_without_redis(visitor, app, settings, tmp_path):
    redis = start_redis(tmp_path)
    settings.TEAM, settings.REDIS_URL = True, redis.url
    try:
        for attempt, status in [("", 200), ("a", 502)]:
            repeats.store.cache_clear()  # As in another process.
            assert visitor.request("POST", "/echo", noted("one", attempt)).status_code == status
    finally:
        redis.stop()
    try:
        assert visitor.request("POST", "/echo", noted("two")).status_code == 200
        assert visitor.request("POST", "/echo", noted("two", "a")).headers[FAILED] == "lost"
        assert visitor.get(f"{SEEN_PATH}?method=POST&path=/").json() is not None
    finally:
        settings.TEAM = False
        repeats.store.cache_clear()
    assert app.seen == ["/echo"] * 2
