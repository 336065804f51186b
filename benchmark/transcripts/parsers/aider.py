"""Aider's chat history, which is Markdown.

It gives tokens rounded, as in "14k sent", so they are shown and never counted.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from benchmark.transcripts.events import Kind, Tokens
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.values import fingerprint, name, string
from benchmark.transcripts.records import CHUNK, Json

START = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)")
MODEL = re.compile(r"(Main model|Model|Editor model): (\S+) with (\S+) edit format(.*)")
COST = re.compile(r"Cost: \$[\d.]+ (?:message|request), \$(\d{1,7}\.(\d{1,12})) session")
THINKING = re.compile(r"<(thinking-content-\w+)>(.*?)</\1>", re.DOTALL)
TOOLS = {"Applied edit to ": ("edit", "path"), "Running ": ("shell", "command")}
ROUNDED = "Aider rounds its figures, and leaves out the calls for commit messages and summaries"
ESTIMATED = "Aider only estimates its figures while it streams"
MOST_LINES = 100_000  # Of one block, which is held in memory.


class Blocks:
    """The history as records of `kind` and `text`: a start, a prompt, a reply or notices."""

    damaged = 0

    def __init__(self, text: IO[str]) -> None:
        self._lines = iter(partial(text.readline, CHUNK), "")

    def __iter__(self) -> Iterator[Json]:
        kind, lines = "", list[str]()
        # Aider ends its own lines in two spaces, unless an editor has trimmed them since.
        is_spaced = is_fenced = False
        for line in self._lines:
            found, first = kind, line[0]
            if first == "#" and not is_fenced and (start := START.match(line)):
                yield {"kind": kind, "text": "".join(lines)}
                yield {"kind": "start", "timestamp": f"{start[1]}T{start[2]}"}
                kind, lines = "", []
                continue
            if first in "#>" and line.startswith(("#### ", "####\n", "> ", ">\n")):
                is_own = line.endswith("  \n") or line.startswith("> Tokens: ")
                is_spaced |= kind != "reply" and line.endswith("  \n")
                if is_own or not (is_spaced or is_fenced) or (kind != "reply" and first == ">"):
                    found, is_fenced = "prompt" if first == "#" else "notices", False
                    line = line.partition(" ")[2].rstrip() + "\n"
                elif kind != "notices" or not lines[-1].strip():
                    found = "reply"
            elif kind != "reply" and line.strip() and not (kind == "notices" and lines[-1].strip()):
                found = "reply"
            if found == "reply" and line.startswith("```"):
                is_fenced = not is_fenced
            if found != kind or len(lines) >= MOST_LINES:
                yield {"kind": kind, "text": "".join(lines)}
                kind, lines = found, []
            lines.append(line)
        yield {"kind": kind, "text": "".join(lines)}


class History(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._started = self._model = self._editor = ""
        self._so_far = ""  # So that a later copy of the file gives its calls the same ids.
        self._spent, self._reply = 0.0, 0
        self._is_counted = self._is_editors_turn = self._is_architect = self._may_cache = False

    def read(self, record: Json) -> None:
        kind, text = record.get("kind"), string(record.get("text")).strip()
        if self._reply and not text.startswith("Tokens: "):  # Cut off, or of an early version.
            self._read_call("")
        if kind == "start":
            self._started, self._spent, self._is_counted = name(record.get("timestamp")), 0.0, False
            self.summary.session = self.summary.session or f"aider {self._started}"
        elif kind == "prompt":
            self._so_far, self._is_editors_turn = fingerprint(self._so_far, text), False
            # A command that asks the model, such as /ask, is followed by the question alone.
            self.say(Kind.CONTEXT if re.match(r"[/!][a-z-]+(\s|$)", text) else Kind.PROMPT, text)
        elif kind == "reply" and self._model:
            self._reply = self.summary.events + 1
            if thinking := THINKING.match(text):
                self.say(Kind.THINKING, thinking[2].strip())
            self.say(Kind.REPLY, text[thinking.end() :].strip() if thinking else text)
        else:
            self._read_notices(text)

    def _read_notices(self, text: str) -> None:
        said: list[str] = []
        for line in text.replace("received.\nCost: ", "received. Cost: ").split("\n"):
            if start := next(filter(line.startswith, TOOLS), ""):
                self.say(Kind.CONTEXT, "\n".join(said).strip())
                said.clear()
                tool, argument = TOOLS[start]
                self.tool_call("", tool, {argument: line.removeprefix(start)})
                continue
            said.append(line)
            if line.startswith("Tokens: "):
                self._read_call(line)
            elif model := MODEL.match(line):
                self._read_model(*model.groups())
            elif line.startswith("Aider v"):
                self.summary.agent_version = name(line.removeprefix("Aider v"))
            elif line.startswith(("Model: ", "Models: ")):  # As early versions put it.
                self._read_model("Model", line.split()[1], "", "")
            elif line.startswith("Set reasoning effort to "):
                self.effort = name(line.split()[-1])
            elif line.startswith("Add file to the chat?"):  # The architect is asked again.
                self._is_editors_turn = False
            elif " --no-stream" in line:  # A session starts with its command line.
                self._is_counted = True
        self.say(Kind.CONTEXT, "\n".join(said).strip())

    def _read_model(self, role: str, model: str, edit_format: str, rest: str) -> None:
        if role == "Editor model":
            self._editor = name(model)
            return
        self._model, self._is_architect = name(model), edit_format == "architect"
        self.summary.named_model = self.summary.named_model or self._model
        self.effort = found[1] if (found := re.search(r", reasoning (\w+)", rest)) else ""
        self._may_cache = "prompt cache" in rest

    def _read_call(self, line: str) -> None:
        is_editor = self._is_editors_turn
        model = (self._editor if is_editor else "") or self._model
        # When it streams, Aider counts for itself and knows of no cache. Its figure may then be
        # too high, unless the provider caches only when it is asked to.
        self._is_counted |= " cache " in line
        is_bound = self._is_counted or ("claude" in model and not self._may_cache)
        cost = None
        if found := COST.search(line):
            least = max(self._spent, float(found[1]) - 0.5 / 10 ** len(found[2]))
            cost, self._spent = least - self._spent if is_bound else None, least
        self._so_far = fingerprint(self._so_far, self._started, line)
        gap = ROUNDED if is_bound else ESTIMATED
        self.model_call(
            self._so_far, model, Tokens(), cost=cost, event=self._reply, helper=is_editor, gap=gap
        )
        self._reply, self._is_editors_turn = 0, self._is_architect
