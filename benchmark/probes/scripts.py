"""The probes that are scripts: checking one, the built-in ones, and running one."""

import ast
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

from benchmark.inputs import BadInput, decode
from benchmark.probes.visit import ProbeFault, Visit

LONGEST = 200_000  # In characters.
BUILT_IN = Path(__file__).parent / "scripts"
_EXAMPLE = 'Put `@criterion("KEY")` above a function, as docs/reference/probes.md shows.'


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.py"))


def built_in(rubric_name: str) -> str | None:
    if rubric_name not in built_in_names():
        return None
    return (BUILT_IN / f"{rubric_name}.py").read_text(encoding="utf-8")


def read(source: str) -> str:
    """A file's script, or else the built-in one of that name."""
    try:
        with Path(source).open("rb") as file:
            data = file.read(4 * LONGEST + 1)
    except OSError as error:
        if script := built_in(source):
            return script
        names = ", ".join(built_in_names())
        raise BadInput(
            f"The script {source} cannot be read: {error.strerror}. Give a Python file, or the "
            f"name of a built-in script: {names}."
        ) from None
    if len(data) > 4 * LONGEST:
        raise BadInput(f"The script {source} is too long. Keep it to {LONGEST:,} characters.")
    if not (script := decode(data).replace("\r\n", "\n").replace("\r", "\n")).strip():
        raise BadInput(f"The script {source} is empty. {_EXAMPLE}")
    return script


def check(script: str, criterion_keys: Collection[str]) -> None:
    """Finds what can be found without running it."""
    if len(script) > LONGEST:
        raise BadInput(f"The script has {len(script):,} characters. Keep it to {LONGEST:,}.")
    tree = _parsed(script)
    marks, lines = list(_marks(tree)), dict[str, int]()
    problems = [
        f"Line {each.lineno}: a criterion is tried by a plain function. Take out `async`."
        for each in ast.walk(tree)
        if isinstance(each, ast.AsyncFunctionDef)
        and {mark.lineno for mark in each.decorator_list} & dict(marks).keys()
    ]
    for line, key in marks:
        if key is None:
            continue
        if key not in criterion_keys:
            known = ", ".join(criterion_keys) or "none yet"
            problems.append(f"Line {line}: the task has no criterion '{key}'. Its keys: {known}.")
        elif lines.setdefault(key, line) != line:
            problems.append(
                f"Line {line}: line {lines[key]} already tries criterion '{key}'. Keep one of them."
            )
    if problems or not marks:
        raise BadInput(*problems or [f"The script tries no criterion. {_EXAMPLE}"])


def keys_in(script: str) -> list[str]:
    """The criteria that it names outright."""
    try:
        return [key for _, key in _marks(_parsed(script)) if key is not None]
    except BadInput:
        return []


def _parsed(script: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(script, "script.py", "exec", dont_inherit=True)  # It finds more than `parse`.
            return ast.parse(script)
    except SyntaxError as error:
        place = f"Line {error.lineno}" if error.lineno else "The script"
        raise BadInput(f"{place} is not valid Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise BadInput("The script is not valid Python. Give a .py file's text.") from None


def _marks(tree: ast.Module) -> Iterator[tuple[int, str | None]]:
    """Each call of `criterion`, with its line and its key, unless that is worked out."""
    names = {"criterion"} | {
        each.asname or ""
        for each in ast.walk(tree)
        if isinstance(each, ast.alias) and each.name == "criterion"
    }
    calls = (each for each in ast.walk(tree) if isinstance(each, ast.Call) and each.args)
    for call in sorted(calls, key=lambda each: each.lineno):
        if getattr(call.func, "id", getattr(call.func, "attr", None)) in names:
            key = call.args[0]
            yield call.lineno, str(key.value) if isinstance(key, ast.Constant) else None


def run(visit: Visit) -> None:
    source = visit.probing.trial_script or visit.probing.probe.script
    with visit.talk("script", script=source) as talk:
        while (message := visit.hear(talk))["type"] != "end":
            if message["type"] == "keys" and isinstance(keys := message.get("keys"), list):
                visit.keys = [key for key in visit.criteria if key in keys]
            elif message["type"] != "finding":
                raise ProbeFault(str(message.get("why")))
    if not visit.found:
        raise ProbeFault(f"The script tries none of the task's criteria. {_EXAMPLE}")
