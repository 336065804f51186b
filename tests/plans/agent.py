"""An agent that needs no container. Its settings say how it behaves."""

import time
import uuid
from pathlib import Path

from benchmark.agents.base import AgentFault, LastingFault, Reply
from benchmark.studies.spend import Spend


class StandIn:
    """Notes each call in `folder`. After `free` calls, it waits there for a file named go."""

    def correct(self, request):
        settings, folder = request.settings, Path(request.settings["folder"])
        (folder / f"{uuid.uuid4()}.call").write_text(request.message)
        calls = len(list(folder.glob("*.call")))
        while calls > settings.get("free", calls) and not (folder / "go").exists():
            time.sleep(0.02)
        spend = Spend(settings.get("cost"))
        if calls <= settings.get("faults", 0):
            fault = LastingFault if settings.get("lasting") else AgentFault
            raise fault("The provider is <b>overloaded</b>.", spend)
        if not settings.get("idle"):
            (request.workspace / "index.html").write_text(f"<p>Call {calls}</p>")
        return Reply("Done.", b"A transcript", spend)
