"""What the files of one conversation say, taken together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from benchmark.transcripts import index
from benchmark.transcripts.events import PRINTED, Call, Summary, Tokens, add_up
from benchmark.transcripts.repeats import (
    conversations,
    distinct_calls,
    with_subagents_marked,
    with_unique_ids,
)
from benchmark.transcripts.usage import BilledUsage, billed_usage, without_copies


class Kept(Protocol):
    """A StoredFile or a Transcript."""

    @property
    def blob(self) -> str: ...


@dataclass(frozen=True)
class Reading:
    files: Sequence[Summary]

    @cached_property
    def _marked(self) -> list[Summary]:
        return with_subagents_marked(self.files)

    @cached_property
    def _counted(self) -> list[Summary]:
        return without_copies(self._marked)

    @cached_property
    def main_files(self) -> list[Summary]:
        readable = [file for file in self._marked if file.format != "text"]
        return [file for file in readable if not file.subagent] or readable

    @property
    def format(self) -> str:
        formats = [file.format for file in self.main_files if file in self._counted]
        return min(formats, key=lambda name: name.endswith(PRINTED), default="text")

    @property
    def agent_version(self) -> str:
        return next(filter(None, (file.agent_version for file in self.main_files)), "")

    @property
    def started_at(self) -> str:
        return min(filter(None, (file.started_at for file in self.files)), default="")

    @cached_property
    def calls(self) -> list[Call]:
        return distinct_calls(with_unique_ids(self._counted))

    @property
    def main_models(self) -> Counter[str]:
        """The main conversation's calls, without those of subagents and helpers, by model."""
        return Counter(call.model for call in self._main_calls if call.model)

    @property
    def main_efforts(self) -> Counter[str]:
        return Counter(call.effort for call in self._main_calls if call.effort)

    @property
    def _main_calls(self) -> list[Call]:
        return [call for call in self.calls if not (call.subagent or call.helper)]

    @property
    def models(self) -> list[str]:
        names = {call.model for call in self.calls} | {file.named_model for file in self.files}
        names.update(name for file in self.files for total in file.totals for name in total.models)
        return sorted(names - {""})

    @property
    def tiers(self) -> set[tuple[str, str]]:
        """Each model with each tier that it ran in."""
        special = {(call.model, call.tier) for call in self.calls if call.model and call.tier}
        special |= {(m, t.tier) for t in self.bill.totals if t.tier for m in t.models if m}
        return {(model, "") for model in self.models} | special

    @cached_property
    def tools(self) -> Counter[str]:
        tally = Counter[str]()
        for group in conversations(self._counted):
            has_session = any(not (f.subagent or f.is_printed) for f in group)
            calls: dict[tuple[int | None, str], str] = {}
            for position, file in enumerate(group):
                if not (has_session and file.is_printed):
                    # Calls with no id are told apart by number, which only a session file keeps.
                    own = position if file.subagent or file.is_printed else None
                    calls |= {(own, key): tool for key, tool in file.tools.items()}
            tally.update(calls.values())
        return tally

    @property
    def tool_calls(self) -> int:
        return self.tools.total()

    @cached_property
    def bill(self) -> BilledUsage:
        return billed_usage(self._counted)

    @cached_property
    def tokens(self) -> Tokens:
        """Of a Claude Code session, those of the calls that it shows. The bill may have more."""
        if self.format == "claude-session" and self.calls:
            return add_up(call.tokens for call in self.calls)
        return self.bill.tokens

    @property
    def reported_cost(self) -> float | None:
        return self.bill.reported_cost

    @property
    def damaged_lines(self) -> int:
        return sum(file.damaged_lines for file in self.files)


def read_files(files: Sequence[Kept]) -> Reading:
    return Reading([index.summary_of(blob) for blob in dict.fromkeys(f.blob for f in files)])
