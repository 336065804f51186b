import pytest

from benchmark.sandbox import actions
from benchmark.sandbox.build.recipes import INSTALL_TOOL
from tests.sandbox.support import PROBE, ask, launched, revision_of, settled
from tests.support.engine import engine_client

pytestmark = [pytest.mark.engine, pytest.mark.slow]

NODE_IMAGE = "node:24-slim"


def with_recipe(study, **fixed):
    actions.set_recipe(study.tasks.get(), fixed)
    return launched(revision_of(study, {"server.py": PROBE, ".dockerignore": "*"}), "dev")


def test_a_front_end_and_a_back_end_on_loopback_both_answer(study):
    launch = with_recipe(
        study,
        install="echo installed > stamp",
        start="(sleep 1; python server.py 127.0.0.1:3001) & python server.py 127.0.0.1:5173",
        ports=[5173, 3001],
    )
    assert launch.port == 5173
    assert ask(launch, "file/stamp") == ask(launch, "file/stamp", port=3001) == "installed\n"
    assert launch.environment["recipe"]["base_image"] == "python:3.12-slim"
    actions.restart(launch)
    assert ask(settled(launch), port=3001) == "hello"


def test_with_no_ports_given_the_one_with_pages_is_chosen(study):
    launch = with_recipe(study, start="python server.py 0.0.0.0:3001 127.0.0.1:5173")
    assert (launch.port, set(launch.addresses)) == (5173, {"5173", "3001"})


def test_a_crashed_back_end_fails_the_start_though_the_front_end_answers(study, limits):
    limits.other_port_seconds = 2
    start = "python -c 'import absent'; python server.py 127.0.0.1:5173"
    launch = with_recipe(study, start=start, ports=[5173, 3001])
    assert launch.status == "start-failed"
    assert launch.diagnosis == (
        "The app answers on port 5173, but not on 3001. The module absent is missing."
    )


def test_a_proposed_front_end_is_preferred_to_a_back_end_that_answers_first(study):
    start = "python probe.py 0.0.0.0:4000 & sleep 1; python probe.py 127.0.0.1:5173"
    fixed = {"base_image": "python:3.12-slim", "install": "", "start": start}
    actions.set_recipe(study.tasks.get(), {"node": fixed})
    files = {
        "probe.py": PROBE,
        "package.json": '{"scripts": {"dev": "vite"}}',
        "vite.config.js": "target: 'http://localhost:4000'",
    }
    assert launched(revision_of(study, files), "dev").port == 5173


def test_a_static_site_is_served(study):
    assert ask(launched(revision_of(study, {"site/index.html": "<p>Hi"}), "dev")) == "<p>Hi"


def test_an_npm_app_on_loopback_answers_through_the_images_own_node(study):
    if not engine_client().images.list(NODE_IMAGE):
        pytest.skip(f"The image {NODE_IMAGE} is not here. Pull it to run this test.")
    actions.set_recipe(study.tasks.get(), {"base_image": NODE_IMAGE})
    files = {
        "package.json": '{"scripts": {"dev": "node app.js"}}',
        "app.js": 'require("http").createServer((_,r)=>r.end("hello")).listen(4321, "127.0.0.1")',
    }
    launch = launched(revision_of(study, files), "dev")
    assert (ask(launch), launch.port) == ("hello", 4321)


@pytest.mark.parametrize(
    ("install", "status"),
    [
        (f"{INSTALL_TOOL} pnpm@9 && pnpm install", "environment-fault"),
        ("true && false", "build-failed"),
    ],
)
def test_a_package_manager_that_cannot_be_added_is_not_held_against_the_app(study, install, status):
    launch = with_recipe(study, python={"install": install})  # The image has no npm.
    assert (launch.status, "First Try's" in launch.diagnosis) == (status, "pnpm" in install)
