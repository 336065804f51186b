from benchmark.agents.programs.base import Program
from benchmark.agents.programs.claude_code import ClaudeCode
from benchmark.agents.programs.codex import Codex
from benchmark.agents.programs.command import Command
from benchmark.agents.programs.gemini_cli import GeminiCli

PROGRAMS: dict[str, Program] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "gemini-cli": GeminiCli(),
    "command": Command(),
}
