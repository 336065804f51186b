from typing import Any

import tomli_w

from benchmark.agents.container import API_URL, HOME
from benchmark.agents.programs.base import (
    Ending,
    Invocation,
    Program,
    Record,
    Session,
    last,
    records,
    unfinished,
)
from benchmark.agents.settings import Settings
from benchmark.artifacts.intake import StoredFile

BUILT_IN = "openai"
KEY_PROXY = {
    "name": "key proxy",
    "base_url": f"{API_URL}/v1",
    "env_key": "CODEX_API_KEY",
    "wire_api": "responses",
}
# The features that give it tools of its own.
OWN_TOOLS = """apps browser_use computer_use goals image_generation multi_agent plugins shell_tool
    sleep_tool tool_suggest unified_exec view_image""".split()  # noqa: SIM905


class Codex(Program):
    provider = "openai"
    transcript_folder = ".codex/sessions"

    def invoke(
        self, settings: Settings, message: str, session: Session | None, token: str
    ) -> Invocation:
        # Codex resumes a conversation only under the provider's name that it began with.
        provider = self._provider_of(session) if session else BUILT_IN
        config = {
            "model_provider": provider,
            "openai_base_url": KEY_PROXY["base_url"],
            "model_reasoning_effort": settings.effort,
            "developer_instructions": settings.extra_prompt,
            "web_search": "live" if settings.network else "disabled",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "model_providers": {} if provider == BUILT_IN else {provider: KEY_PROXY},
            # Unless it is required, Codex goes on without a server that does not start.
            "mcp_servers": {
                name: {**server, "required": True, "startup_timeout_sec": 60}
                for name, server in settings.mcp_servers.items()
            },
        }
        given = {name: value for name, value in config.items() if value != ""}
        files: dict[str, str | StoredFile] = {".codex/config.toml": tomli_w.dumps(given)}
        flags = ["--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
        flags += ["-m", settings.model]
        command = ["codex", "exec", *flags, "-"]
        if session:
            command = ["codex", "exec", "resume", *flags, session.id, "-"]
            # Codex finds the file by the id in its name. The date only has to be one.
            name = f"2000/01/01/rollout-2000-01-01T00-00-00-{session.id}.jsonl"
            files[f"{self.transcript_folder}/{name}"] = session.file
        variables = {"CODEX_HOME": f"{HOME}/.codex", "CODEX_API_KEY": token}
        return Invocation(command, message, variables, files)

    def invoke_confined(self, settings: Settings, message: str, token: str) -> Invocation:
        invocation = self.invoke(settings, message, None, token)
        options = [f"features.{name}=false" for name in OWN_TOOLS]
        options += ["agents.enabled=false", "tools.experimental_request_user_input.enabled=false"]
        for name in settings.mcp_servers:
            # The worker keeps the time. And the tools are offered outright, not through a search.
            own = ("tool_timeout_sec=3600", 'omit_tools_from=["deferred", "code_mode"]')
            options += [f"mcp_servers.{name}.{option}" for option in own]
        invocation.command[2:2] = [word for option in options for word in ("-c", option)]
        return invocation

    def _provider_of(self, session: Session) -> str:
        meta = next(record for record in self.opening(session.file) if self.identify(record))
        return str(meta["payload"].get("model_provider") or BUILT_IN)

    def ending(self, output: bytes) -> Ending:
        found = list(records(output))
        if not last(found, "turn.completed") or last(found, "turn.failed"):
            raise unfinished(last(found, "turn.failed").get("error") or last(found, "error"))
        items = [each["item"] for each in found if isinstance(each.get("item"), dict)]
        reply = last(items, "agent_message").get("text", "")
        return Ending(str(reply), str(last(found, "thread.started").get("thread_id")))

    def identify(self, record: Record) -> tuple[Any, bool] | None:
        meta = record.get("payload")
        if record.get("type") != "session_meta" or not isinstance(meta, dict):
            return None
        spawned = isinstance(meta.get("source"), dict) and "subagent" in meta["source"]
        return meta.get("id"), spawned or bool(meta.get("parent_thread_id"))
