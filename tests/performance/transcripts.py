"""A 50 MB transcript. Run: pytest -m benchmark -s tests/performance/transcripts.py"""

import re
import subprocess
from contextlib import suppress
from functools import partial
from statistics import median
from time import perf_counter, sleep
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.support import more_agents
from tests.support.transcripts import claude_turn, lines

TURNS = 3334  # Each is a prompt, a reply, and a tool call with its result.
OUTPUT = "const card = board.cards.find((each) => each.id === id); // café\n" * 198

OTHER_AGENTS = {
    "OpenCode's stream": more_agents.opencode_stream,
    "OpenCode's export": more_agents.opencode_export,
    "Cursor": more_agents.cursor_stream,
    "Copilot CLI": partial(more_agents.copilot_session, early=True),
    "mini-swe-agent": more_agents.mini_swe,
    "Aider": more_agents.aider,
}


def measured(installation, *arguments):
    """The seconds, processor seconds and peak megabytes of a whole command, start-up included."""
    started, busy, peak = perf_counter(), 0, 0
    process = psutil.Popen(
        [*installation.program, *arguments], env=installation.env, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
            busy = sum(process.cpu_times()[:2])
        sleep(0.01)
    assert process.returncode == 0
    return perf_counter() - started, busy, peak / 1e6


def cookies(response):
    return "; ".join(each.split(";")[0] for each in response.headers.get_list("Set-Cookie"))


def milliseconds(client, path, expected):
    started = perf_counter()
    response = client.get(path)
    elapsed = perf_counter() - started
    assert expected in response.text
    return elapsed * 1000


@pytest.mark.benchmark
@pytest.mark.parametrize("form", ["session file", "one document", *OTHER_AGENTS])
def test_a_large_transcript_imports_and_opens_quickly(installation, tmp_path, form):
    rows = [row for n in range(1, TURNS + 1) for row in claude_turn(n, result=OUTPUT)]
    if form == "one document":
        rows = [[{**row["message"], "padding": "x" * 60} for row in rows]]
    path = tmp_path / "runs" / "large" / "transcript.jsonl"
    path.parent.mkdir(parents=True)
    if make := OTHER_AGENTS.get(form):
        path.write_bytes(make(*range(1, TURNS + 1), result=OUTPUT + "x" * 2100))
    else:
        path.write_bytes(lines(*rows))
    assert path.stat().st_size >= 50e6
    # An installed program has its modules compiled, whatever this shell is set to do.
    installation.env |= {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(tmp_path / "pyc"),
    }
    (tmp_path / "small.jsonl").write_bytes(lines(*claude_turn(1)))
    installation.run("transcript", tmp_path / "small.jsonl")
    server = installation.start()
    seconds, busy, megabytes = measured(
        installation, "import", str(tmp_path / "runs"), "--study", "s", "--rubric", "retro-board"
    )

    link = installation.run("invite", "s", "lead", "--role", "lead").stdout.split()[-1]
    # Only browsers resolve the dashboard's name, and send its secure cookies without TLS.
    host, entrance = {"Host": urlsplit(link).netloc}, urlsplit(link).path
    with httpx.Client(
        base_url=f"http://127.0.0.1:{server.port}", headers=host, trust_env=False
    ) as client:
        welcome = client.get(entrance)
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', welcome.text)[1]
        client.headers["Cookie"] = cookies(welcome)
        client.headers["Cookie"] = cookies(
            client.post(entrance, data={"csrfmiddlewaretoken": token})
        )
        run = re.search(r"/studies/s/runs/\d+/", client.get("/studies/s/runs/").text)[0]
        viewer = re.search(r"/studies/\S+/view/", client.get(run).text)[0]
        pages = [
            milliseconds(client, viewer, "Reply 20" if form in OTHER_AGENTS else "of 10,002")
            for _ in range(11)
        ]
        search = milliseconds(client, f"{viewer}?q=reply+3333", "1 found")

    figures = [
        ("import", seconds, 5, "s"),
        ("peak memory of the import", megabytes, 300, "MB"),
        ("first page, the first time", pages[0], 200, "ms"),
        ("first page, median of 10 more", median(pages[1:]), 200, "ms"),
    ]
    print(f"\n{form}: {path.stat().st_size / 1e6:.1f} MB, {TURNS:,} turns")
    for name, figure, target, unit in figures:
        print(f"  {name}: {figure:.1f} {unit} (target: {target} {unit})")
    print(f"  processor time of the import: {busy:.1f} s (no target)")
    print(f"  a search of all of it: {search:.0f} ms (no target)")
    assert [name for name, figure, target, _ in figures if figure > target] == []
