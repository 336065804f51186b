"""All that scripts are written against, one fact to a line."""

import io
import json
from unittest.mock import patch

from django.core.management import call_command

from benchmark.plans.models import Plan
from grading.api.v1 import PREFIX, api
from grading.exchange.exports.catalogue import TABLES
from tests.support.commands import arguments_of, commands
from tests.support.factories import make_run
from tests.support.transcripts import claude_turn, lines

# Objects whose keys are a study's own words.
MAPS = {"blocked", "criteria", "diagnoses", "each", "graders", "layers", "levels", "modes"}
MAPS |= {"measures", "probes", "ratings", "settings", "tools", "where"}
PROSE = {"description", "summary", "title", "tags", "example", "examples"}
TYPES = {bool: "flag", int: "number", float: "number", str: "text", list: "list", dict: "object"}
# Types that 0.2.0 widened for scales with no corrections, and what each must now include. A study
# on the default scale, which is all that 0.1.0 had, still gives the old type.
_GROUP, _OUTCOMES = "api schemas Group properties", "$ref = #/components/schemas/Outcomes"
WIDENED = {
    f"{_GROUP} corrections type = integer": f"{_GROUP} corrections anyOf type = integer",
    f"{_GROUP} criteria additionalProperties {_OUTCOMES}": (
        f"{_GROUP} criteria additionalProperties anyOf {_OUTCOMES}"
    ),
}


def interface_of(study, folder):
    """`study` is a whole study, which this changes."""
    schema = json.loads(json.dumps(api.get_openapi_schema(path_prefix=f"/{PREFIX}")))
    facts = {
        *_commands(),
        *_columns(study),
        *_schema("api", schema["paths"]),
        *_schema("api", schema["components"]),
    }
    for name, printed in _printed(study, folder):
        facts.update(_fields(f"json {name} ", printed))
    return facts - {each.rpartition(": ")[0] for each in facts}


def broken(promised, facts):
    """A field that was only ever seen as null may have any type."""
    promised = {WIDENED.get(each, each) for each in promised}
    return sorted(promised - facts - {each.rpartition(": ")[0] for each in facts})


def _commands():
    for name, command in commands().items():
        yield f"command {name}"
        for place, each in enumerate(arguments_of(name, command), 1):
            takes = {None: "a value", 0: "no value"}.get(each.nargs, f"{each.nargs} values")
            need = "required" if each.required else "optional"
            for flag in each.option_strings or [f"argument {place}"]:
                yield f"command {name} {flag}: {takes}, {need}"
                yield from (f"command {name} {flag} takes {one}" for one in each.choices or ())
                if each.choices and each.default:
                    yield f"command {name} {flag} defaults to {each.default}"


def _columns(study):
    for name, table in TABLES.items():
        for kind, blinded in (("table", False), ("blinded table", True)):
            yield from (f"{kind} {name} {c.name}: {c.type}" for c in table.columns(study, blinded))


def _printed(study, folder):
    (transcript := folder / "session.jsonl").write_bytes(lines(*claude_turn(1)))
    make_run(study, "telling", files={"README.md": "Made by Zephyr"})
    study.plans.update(state=Plan.State.FINISHED)
    calls = {
        "agreement": [study.slug],
        "compare": [study.slug, "effort", "High", "low"],
        "plan": [study.slug],
        "probe": [study.slug, "--run", study.runs.get(revisions__number=1).name],
        "report": [study.slug, "--by", "effort", "--where", "model=Zephyr"],
        "run": [study.slug],
        "scan": [study.slug],
        "smoke": [study.slug, "--run", study.runs.get(revisions__number=1).name],
        "transcript": [str(transcript)],
    }
    with_json = {fact.split()[1] for fact in _commands() if fact.endswith("--format takes json")}
    assert set(calls) == with_json, "Give each command that prints JSON a call here."
    # Some figures, such as the highest score, exist only for one task.
    of_one_task = [
        (name, [*calls[name], "--where", f"task={task.key}"])
        for name in ("compare", "report")
        for task in study.tasks.all()
    ]
    found = []
    # Only what they print is wanted, so nothing is built and no agent starts.
    with (
        patch("benchmark.sandbox.batch.run_smoke_tests"),
        patch("grading.plans.actions.start"),
        patch("benchmark.probes.actions.can_run", return_value=False),
    ):
        for name, arguments in [*calls.items(), *of_one_task]:
            out = io.StringIO()
            call_command(name, *arguments, "--format", "json", stdout=out, stderr=io.StringIO())
            found.append((name, json.loads(out.getvalue())))
    return found


def _fields(path, value):
    if isinstance(value, dict):
        is_map = path.rpartition(".")[2] in MAPS
        children = [(f"{path}.{'*' if is_map else key}", each) for key, each in value.items()]
    else:
        children = [(f"{path}[]", each) for each in value] if isinstance(value, list) else []
    for place, each in children:
        yield place if each is None else f"{place}: {TYPES[type(each)]}"
        yield from _fields(place, each)


def _schema(path, node):
    if isinstance(node, dict) and node:
        for key, each in node.items():
            if key not in PROSE or path.endswith(" properties"):
                yield from _schema(f"{path} {key}", each)
            elif len(node) == 1:
                yield path
    elif isinstance(node, list) and node:
        for each in node:
            if path.endswith(" parameters"):
                yield from _schema(f"{path} {each['name']}", each | {"name": None})
            else:
                yield from _schema(path, each)
    else:
        yield path if node in (None, [], {}) else f"{path} = {node}"
