import tomli_w

FACTORS = {
    "effort": {"low": {"effort": "low"}, "high": {"effort": "high"}},
    "tool": {"none": {}, "browser": {"prompt": "Try it in a browser."}},
}


def plan_file(folder, settings=None, **fields):
    """Four cells and two replicates at $1 a run, unless told otherwise. None leaves a field out."""
    settings = {"folder": str(folder), "cost": 1, **(settings or {})}
    content = {"name": "pilot", "task": "retro-board", "agent": "stand-in", "replicates": 2}
    content |= {"factors": FACTORS, "settings": _given(settings), **fields}
    return tomli_w.dumps(_given(content)).encode()


def _given(values):
    return {name: value for name, value in values.items() if value is not None}


def calls(folder):
    return len(list(folder.glob("*.call")))
