"""What a turn sent: its calls gathered by kind, and the rows that keep them."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

from benchmark.agents.calls import Call
from benchmark.agents.models import Sent
from benchmark.studies.models import Run


@dataclass(frozen=True)
class Row:
    model: str
    effort: str
    tools: list[str]
    calls: int
    main: bool


@dataclass
class _Kind:
    first: Call
    calls: int = 0
    size: int = 0


class CallLog:
    """With `known`, the program is one of ours, which marks the calls of its subagents."""

    def __init__(self, *, known: bool = False) -> None:
        self._known = known
        self._kinds: dict[tuple[object, ...], _Kind] = {}
        self._lock = threading.Lock()

    def note(self, call: Call) -> None:
        if call.asks_a_model:
            key = (call.model, call.effort, call.tools, call.is_a_helpers)
            with self._lock:
                kind = self._kinds.setdefault(key, _Kind(call))
                kind.calls += 1
                kind.size += len(call.body)

    @property
    def leading(self) -> Call | None:
        """A call that is surely of the agent's own conversation: it offers the most tools."""
        with self._lock:
            own = [kind for kind in self._kinds.values() if not kind.first.is_a_helpers]
        best = max(own, key=lambda kind: (len(kind.first.tools), kind.size), default=None)
        return best.first if best else None

    @property
    def count(self) -> int:
        with self._lock:
            return sum(kind.calls for kind in self._kinds.values())

    @property
    def firsts(self) -> list[Call]:
        """The first call of each kind."""
        with self._lock:
            return [kind.first for kind in self._kinds.values()]

    @property
    def rows(self) -> list[Row]:
        leading = self.leading
        with self._lock:
            kinds = [(kind.first, kind.calls) for kind in self._kinds.values()]
        return [
            Row(call.model, call.effort, list(call.tools), calls, self._is_main(call, leading))
            for call, calls in kinds
        ]

    def _is_main(self, call: Call, leading: Call | None) -> bool:
        if leading is None or call.is_a_helpers:
            return False
        if not self._known:  # Any other kind of call may be a helper's.
            return call is leading
        # The tools may change in mid-turn, but a call for a title or a search has next to none.
        return 2 * len(set(call.tools) & set(leading.tools)) > len(leading.tools)


def store(run: Run, rows: Iterable[Row], *, owner: str = "", turn: int = 0) -> None:
    Sent.objects.bulk_create(Sent(run=run, owner=owner, turn=turn, **vars(row)) for row in rows)
