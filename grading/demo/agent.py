"""A stand-in for a coding agent, which answers corrections to the demo board without a model."""

import hashlib
import json
import random
from typing import Any

from benchmark.agents.base import AgentFault, Reply, Request
from benchmark.studies.spend import Spend
from grading.demo import variants
from grading.demo.faults import FAULTS, Fault

Json = dict[str, Any]

NOTICE = "This transcript is simulated: a script wrote it, and its token counts are made up."
NOTHING_FOUND = "I went through the code and could not reproduce this, so I changed nothing."
# Made up, like the counts that they multiply.
_DOLLARS_PER_MILLION = {
    "input_tokens": 3.0,
    "output_tokens": 15.0,
    "cache_read_input_tokens": 0.3,
    "cache_creation_input_tokens": 3.75,
}


class ScriptedAgent:
    """Removes the planted faults that a message is about.

    Settings: `model` is the name to put in the transcript, and `cannot_fix` lists faults that it
    reports as repaired and leaves in place.
    """

    def correct(self, request: Request) -> Reply:
        variant = variants.identify(request.workspace)
        if variant is None:
            raise AgentFault("The scripted agent can correct only the bundled demo apps.")
        look, present = variant
        addressed = _addressed(request.message, present)
        repaired = {fault.name for fault in addressed} - set(request.settings.get("cannot_fix", ()))
        before, after = variants.files(look, present), variants.files(look, present - repaired)

        conversation = _Conversation(
            request.message,
            model=request.settings.get("model") or "scripted",
            seed=json.dumps([look, sorted(present), request.message]),
        )
        for fault in addressed:
            conversation.use("Read", {"file_path": fault.path}, before[fault.path].decode())
            if fault.name in repaired:
                (request.workspace / fault.path).write_bytes(after[fault.path])
                edit = {"old_string": fault.broken, "new_string": fault.working}
                conversation.use("Edit", {"file_path": fault.path, **edit}, "Edited.")
        text = "\n\n".join(fault.repair for fault in addressed) or NOTHING_FOUND
        conversation.finish(text)
        return Reply(text=text, transcript=conversation.transcript(), spend=conversation.spend())


def _addressed(message: str, present: frozenset[str]) -> list[Fault]:
    faults = [fault for fault in FAULTS.values() if fault.name in present]
    # Falling back on the first lets a newcomer get a fix whatever their wording.
    return [fault for fault in faults if fault.is_described_by(message)] or faults[:1]


class _Conversation:
    """An Anthropic-style message list, whose usage depends only on the seed."""

    def __init__(self, message: str, *, model: str, seed: str) -> None:
        self._model = model
        self._id = hashlib.sha256(seed.encode()).hexdigest()[:16]
        self._random = random.Random(seed)
        self._context = self._random.randint(40_000, 70_000)
        self._messages: list[Json] = [{"role": "user", "content": message}]

    def use(self, tool: str, arguments: Json, result: str) -> None:
        call_id = f"toolu_{self._id}_{len(self._messages)}"
        self._say({"type": "tool_use", "id": call_id, "name": tool, "input": arguments}, "tool_use")
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        self._messages.append({"role": "user", "content": [answer]})

    def finish(self, text: str) -> None:
        self._say({"type": "text", "text": text}, "end_turn")

    def transcript(self) -> bytes:
        return json.dumps(self._messages, indent=1).encode()

    def spend(self) -> Spend:
        usages = [message["usage"] for message in self._messages if "usage" in message]
        total = {kind: sum(usage[kind] for usage in usages) for kind in _DOLLARS_PER_MILLION}
        cost = sum(total[kind] * price for kind, price in _DOLLARS_PER_MILLION.items()) / 1e6
        return Spend(
            cost=round(cost, 4),
            cost_source="reported",
            input_tokens=total["input_tokens"],
            output_tokens=total["output_tokens"],
            cache_read_tokens=total["cache_read_input_tokens"],
            cache_write_tokens=total["cache_creation_input_tokens"],
        )

    def _say(self, block: Json, stop_reason: str) -> None:
        opening = [{"type": "text", "text": NOTICE}] if len(self._messages) == 1 else []
        written = self._random.randint(800, 4000)
        self._messages.append(
            {
                "id": f"msg_{self._id}_{len(self._messages)}",
                "type": "message",
                "role": "assistant",
                "model": self._model,
                "content": [*opening, block],
                "stop_reason": stop_reason,
                "usage": {
                    "input_tokens": self._random.randint(5, 60),
                    "output_tokens": self._random.randint(150, 900),
                    "cache_read_input_tokens": self._context,
                    "cache_creation_input_tokens": written,
                },
            }
        )
        self._context += written
