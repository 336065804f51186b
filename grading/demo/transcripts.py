"""A simulated transcript of a demo app's first delivery, in ATIF."""

import json
import random
from typing import Any

from benchmark.artifacts import blobs
from benchmark.artifacts.intake import StoredFile

NOTICE = "This transcript is simulated: a script wrote it, and its tokens and cost are made up."
PROMPT = "Build a real-time retrospective board, with a Dockerfile and documentation."
WRITTEN = ("store.py", "routes.py", "server.py", "static/board.js", "Dockerfile", "README.md")


def simulated_transcript(name: str, model: str, cost: float, files: dict[str, bytes]) -> StoredFile:
    actions = [("Shell", {"command": "ls -A"}, "", "First, a look at the folder.")]
    for path in WRITTEN:
        content = files[path].decode()
        actions.append(("Write", {"path": path, "content": content}, f"Wrote {path}.", ""))
    actions += [
        ("Read", {"path": "routes.py"}, files["routes.py"].decode(), "Now to check the routes."),
        ("Shell", {"command": "python -m compileall -q ."}, "", ""),
    ]
    steps: list[dict[str, Any]] = [
        {"source": "user", "message": PROMPT},
        {"source": "agent", "message": NOTICE},
    ]
    for number, (tool, arguments, result, message) in enumerate(actions):
        call = {"tool_call_id": f"call-{number}", "function_name": tool, "arguments": arguments}
        results = [{"source_call_id": f"call-{number}", "content": result}]
        steps.append(
            {
                "source": "agent",
                "message": message,
                "tool_calls": [call],
                "observation": {"results": results},
            }
        )
    steps.append(
        {"source": "agent", "message": "The board is built. README.md says how to run it."}
    )

    chance, context = random.Random(name), 0
    for step in steps[1:]:
        written = chance.randint(2500, 7000) if context else 18_000
        step["metrics"] = {
            "prompt_tokens": context + written + chance.randint(5, 60),
            "cached_tokens": context,
            "completion_tokens": round(cost * chance.randint(1200, 2800)),
            "extra": {"cache_creation_input_tokens": written},
        }
        context += written
    document = {
        "schema_version": "ATIF-v1.7",
        "session_id": name,
        "agent": {"name": "scripted", "version": "simulated", "model_name": model},
        "notes": NOTICE,
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": {"total_cost_usd": cost},
    }
    data = json.dumps(document, indent=1).encode()
    return StoredFile("simulated-transcript.json", blobs.put(data), len(data))
