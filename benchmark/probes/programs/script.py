"""Runs a lead's script, one criterion after another."""

import linecache
import re
import sys
import traceback
from types import ModuleType
from typing import Any

from playwright.sync_api import Error

from benchmark.probes.programs import firsttry_probe, line
from benchmark.probes.programs.app import App, CannotTell, Line, app_for
from benchmark.probes.programs.firsttry_probe import Finding, unknown

FILE = "script.py"
OWN_FAULT = "The probe's script met an error of its own here, which says nothing about the app."
_SOUGHT = re.compile(r'get_by_(role|text|label|placeholder|title|alt_text)\((?:"(.*?)"[,)])?(.*)')
_ROLES = {"textbox": "field", "searchbox": "field", "combobox": "list", "listitem": "item"}


def main(order: dict[str, Any]) -> None:
    with app_for(order) as app:
        run(app, order, line)


def run(app: App, order: dict[str, Any], server: Line) -> None:
    try:
        _load(order["script"])
    except BaseException as error:
        server.say({"type": "fault", "why": f"The script could not be loaded. {_logged(error)}"})
        return
    criteria, results = order["criteria"], dict[str, str]()
    functions = {key: each for key, each in firsttry_probe.functions.items() if key in criteria}
    server.say({"type": "keys", "keys": list(functions)})
    for key, function in functions.items():
        app.begin(key)
        lacking = [each for each in criteria[key]["needs"] if results.get(each, "works") != "works"]
        try:
            if lacking:
                how = "fails" if results[lacking[0]] == "fails" else "could not be checked"
                found = unknown(f"It depends on criterion {lacking[0]}, which {how}.")
            elif not isinstance(found := function(app), Finding):
                print(f"Criterion {key}: its function must return works, fails or unknown.")
                found = unknown(OWN_FAULT)
        except CannotTell as why:
            found = unknown(str(why))
        except MemoryError:
            raise
        except BaseException as error:
            print(f"Criterion {key}:")
            _logged(error)
            found = unknown(_in_words(error))
        results[key] = app.finish(found.result, found.why)
    server.say({"type": "end"})


def _load(source: str) -> None:
    firsttry_probe.functions.clear()
    sys.modules["firsttry_probe"] = firsttry_probe
    sys.modules["probe_script"] = module = ModuleType("probe_script")  # Dataclasses look for it.
    linecache.cache[FILE] = (len(source), None, source.splitlines(keepends=True), FILE)
    exec(compile(source, FILE, "exec"), module.__dict__)


def _logged(error: BaseException) -> str:
    """Prints the script's own part of the traceback, and returns the gist."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == FILE]
    for frame in frames[-5:]:
        print(f"  Line {frame.lineno}, in {frame.name}: {frame.line}")
    said = f"{type(error).__name__}: {error}"
    print(f"  {said[:1500]}")
    place = f"Line {frames[-1].lineno}: " if frames else ""
    return place + said.splitlines()[0][:300]


def _in_words(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, AssertionError):
        return "The page was not as the probe expected, so it could not tell."
    if not isinstance(error, Error):
        return OWN_FAULT
    if re.match(r"\w+\.(goto|reload|go_back|wait_for_url|wait_for_load_state):", text):
        return "A page did not load for the probe, so it could not tell."
    thing = _sought(text)
    if "strict mode violation" in text:
        return f"The probe looked for {thing} and found several, so it could not tell."
    if re.search(r"performing \w+ action|action done", text.rpartition("retrying")[2]):
        return f"The probe used {thing}, and the page did not answer in time."
    if re.search(r"locator resolved to|attempting \w+ action|ElementHandle\.", text):
        return f"The probe found {thing} and could not use it."
    if "waiting for" in text:
        return f"The probe did not find {thing}."
    return "The probe could not carry out one of its steps."


def _sought(text: str) -> str:
    """What the last part of the locator in Playwright's message stands for."""
    locator = next((each for each in text.splitlines() if "get_by_" in each), "")
    if not (found := _SOUGHT.match(locator[locator.rfind("get_by_") :])):
        return "a control that it needs"
    by, first, rest = found.groups()
    if by != "role":
        return f"'{first}'" if first else "a control that it needs"
    role, name = _ROLES.get(first, first), re.match(r' name="(.*?)"[,)]', rest)
    return f"the {role} '{name[1]}'" if name else f"the {role} that it needs"
