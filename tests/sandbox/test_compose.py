"""Compose artifacts, on the real engine and read by the real Compose."""

import pytest
from django.conf import settings

from benchmark.sandbox import accommodations, actions
from benchmark.sandbox.build import compose
from benchmark.sandbox.build.offers import offer_of
from benchmark.sandbox.diagnose import logs
from benchmark.sandbox.diagnose.failures import OurLimit
from benchmark.sandbox.launch import watching
from benchmark.sandbox.launch.smoke import modes_for
from benchmark.sandbox.runtimes import engine
from tests.sandbox.support import (
    PROBE,
    ask,
    launched,
    probe_app,
    revision_of,
    settled,
    smoked,
    status_of,
    whole_log,
)
from tests.support.engine import engine_client, leftovers, need_image
from tests.support.factories import do_jobs
from tests.support.servers import wait_for

STOCK = "image: python:3.12-slim, working_dir: /app, volumes: ['./server.py:/app/server.py']"


def composed(study, text, **more):
    return revision_of(study, {"compose.yaml": text, "server.py": PROBE, **more})


def in_folder(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


SHOP = """
name: secret-run
services:
  api:
    build: {context: ./api, args: {FLAVOUR: "${FLAVOUR:-plain}"}, target: first}
    env_file: api.env
    environment:
      PRICE: 5$$
      FROM_SERVER: ${SERVERS_OWN:-unset}${DOCKER_CONFIG}${PWD}
      GREETING: ${GREETING}
    ports: ["3001:8000"]
    volumes: ["kept:/data", "./shared:/shared", "./settings.txt:/app/settings.txt", "./new:/new"]
    healthcheck: {test: "test -e /data/seeded", interval: 200ms, retries: 200}
  seed:
    image: python:3.12-slim
    command: sh -c "sleep 1; touch /data/seeded"
    volumes: ["kept:/data"]
  site:
    build: ./site
    container_name: shop-front
    command: sh -c "test -e /data/seeded && exec python server.py"
    ports: ["5173:8000"]
    volumes: ["kept:/data:ro", "${PWD}/shared:/shared", "/etc/localtime:/etc/localtime:ro"]
    user: "1001"
    secrets: [token]
    depends_on:
      api: {condition: service_healthy}
      seed: {condition: service_completed_successfully}
  debugger: {image: absent, privileged: true, profiles: [debug]}
volumes: {kept: }
secrets: {token: {file: ./token.txt}}
"""


@pytest.mark.slow
@pytest.mark.engine
def test_services_run_as_their_compose_file_says_under_all_the_controls(study, monkeypatch):
    monkeypatch.setenv("SERVERS_OWN", "private")
    api = probe_app(steps="ARG FLAVOUR\nENV FLAVOUR=$FLAVOUR")
    api["Dockerfile"] = (
        api["Dockerfile"].replace("slim", "slim AS first") + "\nFROM first\nRUN false"
    )
    files = in_folder("api", api) | in_folder("site", probe_app())
    files |= {"compose.yaml": SHOP, ".env.example": "GREETING=hi", "api.env": "LISTED=yes"}
    files |= {"shared/note": "delivered", "settings.txt": "delivered", "token.txt": "abc"}
    launch = launched(revision_of(study, files))

    assert (launch.status, launch.port, launch.http_status) == ("ready", 5173, 200), (
        launch.diagnosis
    )
    names = ("FLAVOUR", "PRICE", "FROM_SERVER", "GREETING", "LISTED")
    found = [ask(launch, f"variable/{name}", port=3001) for name in names]
    assert found == ["plain", "5$", "unset.", "hi", "yes"]
    assert ask(launch, "get/api:8000/variable/GREETING") == "hi"
    assert ask(launch, "get/shop-front:8000/file//run/secrets/token", port=3001) == "abc"
    assert ask(launch, "reach/localhost:3001") == "refused"
    assert "Read-only" in ask(launch, "run/touch /data/x")

    containers = engine_client().containers.list(all=True, filters=engine.ours(launch.key))
    assert {mount["Type"] for each in containers for mount in each.attrs["Mounts"]} == {"volume"}
    running = [each.attrs["HostConfig"] for each in containers if each.status == "running"]
    assert len(running) == 5  # Two services, and three forwarders.
    assert all(host["Memory"] and host["SecurityOpt"] == ["no-new-privileges"] for host in running)
    assert "secret" not in str([each.name for each in leftovers(settings.INSTALLATION_ID)])

    ask(launch, "say/from the site")
    wait_for(lambda: "site | from the site" in whole_log(launch))
    assert logs.read(launch).services == ["api", "seed", "site"]

    places = ["/data/a", "/new/a", "/shared/note", "settings.txt", "/tmp/a"]
    for place in places:
        ask(launch, f"write/{place}=changed", port=3001)
    assert ask(launch, "file//shared/note") == "changed"
    assert ask(launch, "run/echo more >> /shared/note; echo new > /shared/new") == ""
    for action, kept in (
        (actions.restart, places),
        (actions.replace, places[:4]),
        (actions.reset, []),
    ):
        action(launch)
        found = ask(settled(launch), f"run/grep -ls changed {' '.join(places)}", port=3001)
        assert found.split() == kept
    assert ask(launch, "file/settings.txt", port=3001) == "delivered"

    actions.release(launch.owner)
    do_jobs()
    assert not leftovers(settings.INSTALLATION_ID)


@pytest.mark.slow
@pytest.mark.engine
def test_a_service_that_dies_fails_the_start_and_the_rest_can_be_looked_at(study):
    text = f"""
    services:
      web: {{{STOCK}, command: python server.py, ports: ["8000:8000"]}}
      api: {{{STOCK}, command: python -c 'import absent', ports: ["3001:3001"]}}
    """
    launch = launched(composed(study, text))
    assert launch.status == "start-failed"
    assert launch.diagnosis == (
        "The service api exited with code 1 before it answered. The module absent is missing."
    )
    assert ask(launch, is_ready=False) == "hello"
    ask(launch, "exit/0", is_ready=False)
    wait_for(lambda: status_of(launch) and not launch.addresses)
    do_jobs()
    assert not engine_client().containers.list(filters=engine.ours(launch.key))


@pytest.mark.slow
@pytest.mark.engine
def test_a_restart_policy_and_separate_networks_are_followed(study):
    second_try = "sh -c 'test -e tried && exec python server.py; touch tried; exit 1'"
    text = f"""
    services:
      web: {{{STOCK}, command: {second_try}, restart: unless-stopped, ports: ["80:8000"],
             networks: [front, back]}}
      store: {{{STOCK}, command: python server.py, networks: {{back: {{aliases: [db]}}}}}}
      apart: {{{STOCK}, command: python server.py}}
    networks: {{front: , back: }}
    """
    launch = launched(composed(study, text))
    assert "web | --- Exited with code 1. Restarting" in whole_log(launch)
    assert set(launch.addresses) == {"80"}
    wait_for(lambda: ask(launch, "reach/db:8000") == "reached")
    assert ask(launch, "reach/apart:8000") == "refused"


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize(
    ("service", "status", "words"),
    [
        ("command: python server.py", "unreachable", "publishes no port"),
        (
            "command: python server.py 127.0.0.1:8000, ports: [8000]",
            "unreachable",
            "The service web listens on port 8000 on loopback only",
        ),
        (
            "command: sh -c 'pip install --retries 0 six && python server.py', ports: [8000]",
            "environment-fault",
            "installs packages as it starts, and this study keeps running apps off the network",
        ),
        (
            "ports: [8000], depends_on: {db: {condition: service_healthy}}",
            "start-failed",
            "The service db fails its own health check.",
        ),
        (
            "ports: [8000], extra_hosts: ['host.docker.internal:host-gateway']",
            "environment-fault",
            "asks for the host, as `host.docker.internal`",
        ),
    ],
    ids=["no port", "loopback", "installs", "unhealthy", "host"],
)
def test_each_way_for_a_service_to_fail_is_named(study, service, status, words):
    unhealthy = "command: sleep 300, healthcheck: {test: exit 1, interval: 100ms}"
    text = f"services:\n  web: {{{STOCK}, {service}}}\n"
    text += f"  db: {{{STOCK}, {unhealthy}}}" if "db:" in service else ""
    result = smoked(composed(study, text))
    assert (result.status, words in result.diagnosis) == (status, True), result.diagnosis


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize(
    ("setting", "rest", "named"),
    [
        ("privileged: true", "", "`privileged`"),
        ("cap_add: [NET_ADMIN]", "", "`cap_add`"),
        ("network_mode: host", "", "`network_mode: host`"),
        ("pid: host", "", "`pid`"),
        ("devices: ['/dev/null:/dev/x']", "", "`devices`"),
        ("security_opt: ['seccomp=unconfined']", "", "`security_opt: seccomp=unconfined`"),
        ("volumes: ['OUTSIDE:/run/docker.sock']", "", "the host's files at /run/docker.sock"),
        ("volumes: ['../..:/up']", "", "the host's files at /up"),
        ("volumes: ['~/x:/x']", "", "the host's files at /x"),
        ("volumes: ['own:/v']", "volumes: {own: {driver_opts: {device: OUTSIDE}}}", "volume own"),
        ("volumes: ['own:/v']", "volumes: {own: {external: true}}", "volume own"),
        ("networks: [n]", "networks: {n: {external: true}}", "the network n"),
        ("secrets: [s]", "secrets: {s: {file: OUTSIDE}}", "the host's files"),
        ("env_file: OUTSIDE", "", "`env_file`"),
        ("env_file: ['${A:-OUTSIDE}']", "", "`env_file`"),
        ("<<: {env_file: [{path: OUTSIDE}]}", "", "`env_file`"),
        ("tty: true}, on: {build: ., env_file: OUTSIDE}, yes: {build: .", "", "`env_file`"),
        ("env_file: !reset [], <<: {env_file: OUTSIDE}", "", "`env_file`"),
        ("extends: {file: OUTSIDE, service: a}", "", "`extends`"),
        ("tty: true", "include: [OUTSIDE]", "`include`"),
    ],
)
def test_what_asks_for_privileges_or_the_host_is_refused_by_name(
    study, tmp_path, setting, rest, named
):
    (tmp_path / "outside").write_text("A=private")
    text = f"services: {{web: {{build: ., {setting}}}}}\n{rest}"
    files = probe_app() | {"compose.yaml": text.replace("OUTSIDE", str(tmp_path / "outside"))}
    launch = launched(revision_of(study, files))
    assert (launch.status, launch.faults) == ("environment-fault", 0)
    assert named in launch.diagnosis
    assert "limit of First Try" in launch.diagnosis
    assert str(settings.HOME) not in whole_log(launch)


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("services:\n  web:\n\tbuild: .", "not valid YAML"),
        ("services: " + "[" * 50_000, "not valid YAML"),
        ("services: {web: {build: ., port: 80}}", "Compose cannot read"),
        ("services: {web: {build: ., env_file: absent.env}}", "Compose cannot read"),
        ("services: {web: {build: ./absent}}", "built from absent, which the artifact lacks"),
        (
            "services: {a: {build: ., ports: [80:81]}, b: {build: ., ports: [80:80]}}",
            "publish port 80",
        ),
    ],
    ids=["tab", "deep", "unknown key", "no env file", "no context", "port twice"],
)
def test_a_compose_file_that_would_not_run_anywhere_is_the_artifacts_failure(study, text, words):
    launch = launched(revision_of(study, probe_app() | {"compose.yaml": text}))
    assert (launch.status, words in launch.diagnosis) == ("build-failed", True), launch.diagnosis
    assert str(settings.HOME) not in launch.telling_lines


@pytest.mark.slow
@pytest.mark.engine
def test_a_variable_that_the_file_demands_can_be_granted(study):
    text = "services: {web: {build: ., ports: [8000], environment: {KEY: '${KEY:?Set it}'}}}"
    revision = revision_of(study, probe_app() | {"compose.yaml": text.encode("utf-16")})
    assert "Set it" in smoked(revision).telling_lines
    accommodations.grant_variable(revision.run, "KEY", 'a "b" $c\\', reason="Promised", by="lead")
    assert ask(launched(revision), "variable/KEY") == 'a "b" $c\\'


@pytest.mark.slow
@pytest.mark.engine
def test_without_the_compose_command_the_app_is_not_blamed(study, monkeypatch):
    monkeypatch.setattr("benchmark.sandbox.build.compose.shutil.which", lambda _: "false")
    result = smoked(revision_of(study, probe_app() | {"compose.yaml": "services: {a: {build: .}}"}))
    assert (result.status, "docker-compose-plugin" in result.diagnosis) == (
        "environment-fault",
        True,
    )


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize("mode", ["container", "dev"])
def test_a_compose_file_with_only_a_database_runs_beside_the_app(study, mode):
    need_image("redis:7")
    text = "services: {cache: {image: 'redis:7', ports: ['6380:6379']}}"
    launch = launched(revision_of(study, probe_app() | {"docker-compose.yml": text}), mode)
    assert launch.port == 8000
    assert ask(launch, "reach/cache:6379") == ask(launch, "reach/localhost:6380") == "reached"


API = "api: {STOCK, command: python server.py 0.0.0.0:3001, ports: ['3001:3001']}"
PAGES = "STOCK, command: python server.py, ports: ['8000:8000']"


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize(
    ("services", "status", "words"),
    [
        (
            f"{API}, web: {{STOCK, command: python server.py 0.0.0.0:5173, ports: ['3000:3000']}}",
            "unreachable",
            "The service web should answer on port 3000, but listens on port 5173.",
        ),
        (
            f"api: {{{PAGES}}}, web: {{STOCK, command: python server.py, ports: ['80:8000'], "
            "environment: {PAGE_STATUS: 500}}",
            "start-failed",
            "The service web runs, but answers only with errors (HTTP 500).",
        ),
        (
            f"web: {{{PAGES}}}, api: {{STOCK, command: CRASH, restart: always, tty: true}}",
            "start-failed",
            "The service api exited with code 1 as the app started. The module absent is missing.",
        ),
        (
            f"web: {{{PAGES}}}, seed: {{image: 'redis:7', entrypoint: [redis-server, --version]}}",
            "ready",
            "",
        ),
        (
            "a: {STOCK, command: python server.py, ports: [8000]}, "
            "b: {STOCK, command: python server.py, ports: [8000]}",
            "ready",
            "",
        ),
    ],
    ids=["pages on another port", "pages fail", "crash loop", "job on a store", "any free port"],
)
def test_one_service_that_answers_does_not_make_the_app_ready(
    study, limits, services, status, words
):
    need_image("redis:7")
    limits.other_port_seconds, limits.start_seconds = 3, 20
    text = f"services: {{{services}}}".replace("STOCK", STOCK).replace(
        "CRASH", "python -c 'import absent'"
    )
    result = smoked(composed(study, text))
    assert (result.status, result.diagnosis) == (status, words)


@pytest.mark.slow
@pytest.mark.engine
def test_a_start_limit_that_falls_between_restarts_still_tells_of_the_crash(
    study, limits, monkeypatch
):
    monkeypatch.setattr(watching, "FIRST_PAUSE_SECONDS", 60)
    limits.start_seconds = 8
    text = f"""
    services:
      web: {{{STOCK}, command: python server.py, ports: [8000]}}
      api: {{{STOCK}, command: python -c 'import absent', restart: always}}
    """
    result = smoked(composed(study, text))
    words = "The service api exited with code 1 as the app started. The module absent is missing."
    assert (result.status, result.diagnosis) == ("start-failed", words)


@pytest.mark.slow
@pytest.mark.engine
def test_a_seed_is_not_run_again_on_data_that_is_kept(study):
    text = f"""
    services:
      web: {{{STOCK[:-1]}, 'kept:/data'], command: python server.py, ports: [8000],
             depends_on: {{seed: {{condition: service_completed_successfully}}}}}}
      seed: {{{STOCK[:-1]}, 'kept:/data'], command: sh -c 'echo seeded > /data/a'}}
    volumes: {{kept: }}
    """
    launch = launched(composed(study, text))
    ask(launch, "write//data/a=entered")
    for action, found in ((actions.restart, "entered"), (actions.reset, "seeded\n")):
        action(launch)
        assert ask(settled(launch), "file//data/a") == found


def test_a_link_does_not_lead_compose_out_of_the_artifact(tmp_path):
    root = tmp_path / "artifact"
    (root / "a/b/c").mkdir(parents=True)
    (root / "link").symlink_to("a/b/c")
    (tmp_path / "outside").write_text("A=private")
    (root / "compose.yaml").write_text("services: {a: {build: ., env_file: link/../../outside}}")
    with pytest.raises(OurLimit, match="env_file"):
        compose.read(root, ["compose.yaml"], {})


BUILT = "services: {web: {build: .}}"


@pytest.mark.parametrize(
    ("files", "used"),
    [
        ({"Dockerfile": "", "compose.yaml": BUILT}, ("compose.yaml",)),
        (
            {"docker/compose.yml": BUILT, "docker/compose.override.yml": "services: {}"},
            ("docker/compose.yml", "docker/compose.override.yml"),
        ),
        ({"compose.dev.yml": BUILT, "compose.prod.yml": BUILT}, ("compose.prod.yml",)),
        ({"Dockerfile": "", "docker-compose.dev.yml": BUILT}, ("Dockerfile",)),
        ({"Dockerfile": "", "tests/compose.yml": BUILT, "e2e/Dockerfile": ""}, ("Dockerfile",)),
        ({"Dockerfile": "COPY client .", "client/Dockerfile": ""}, ("Dockerfile",)),
        ({"Dockerfile": "", "Dockerfile.minimal": "", "Dockerfile.test": ""}, ("Dockerfile",)),
        (
            {"Dockerfile": "", "compose.yaml": BUILT.replace(".", "., profiles: [a]")},
            ("Dockerfile",),
        ),
        ({"compose.yaml": "services: {id: {image: someone/login, volumes: ['./a:/a']}}"}, None),
        ({"api/compose.yaml": BUILT, "api/Dockerfile": "", "web/Dockerfile": ""}, None),
        ({"api/compose.yaml": BUILT.replace("web", "a"), "web/package.json": ""}, None),
        ({"compose.yaml": "services: {a: {build: api}}", "client/package.json": ""}, None),
        ({"api/Dockerfile": "", "web/package.json": ""}, None),
        ({"Dockerfile": "", "compose.yaml": BUILT, "client/package.json": ""}, ("compose.yaml",)),
        ({"Dockerfile": "COPY . .", "client/Dockerfile": ""}, None),
        ({"Dockerfile.api": "", "Dockerfile.web": ""}, None),
        ({"api/Dockerfile": "", "web/Dockerfile": ""}, None),
        ({"compose.yaml": "services: {db: {image: postgres, volumes: ['./a:/a']}}"}, None),
    ],
)
def test_what_an_artifact_offers_for_container_mode(study, files, used):
    revision = revision_of(study, files)
    offer = offer_of(revision.artifact)
    found = offer.compose_files if offer.compose_runs_app else offer.dockerfiles
    assert (found if offer.has_container else None) == used
    assert modes_for(revision)[0] == ("container" if used else "dev")


def test_one_dockerfile_of_several_is_never_called_the_app(study):
    files = in_folder("api", probe_app()) | in_folder("web", probe_app())
    launch = launched(revision_of(study, files))
    assert launch.status == "environment-fault"
    assert "containers for parts of the app" in launch.diagnosis
