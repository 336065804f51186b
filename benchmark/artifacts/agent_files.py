"""What agent programs keep beside their logs, by name."""

import re
from collections.abc import Collection

STATE = re.compile(
    r"\.(agents?|aider.*|amp|antigravity|augment|claude(\.json.*)?|cline|codex|continue|copilot"
    r"|crush|cursor|factory|gemini|goose|junie|kilocode|kimi|kiro|mcp\.json|opencode|openhands"
    r"|playwright-mcp|qwen|roo|specstory|trae|windsurf)",
    re.IGNORECASE,
)
IN_A_HOME = re.compile(
    r"(.*/)?\.(cache|config|local/share|local/state)/"
    r"(amp|copilot|crush|cursor(-agent)?|github-copilot|goose|mini-swe-agent|opencode)(?=/|$)"
)
# An app may well have a folder of such a name, so in it only what agents keep there is theirs.
ANYONES_FOLDER = re.compile(r"\.(agents?|factory)", re.IGNORECASE)
AGENTS_KEEP = re.compile(
    r"(skills|rules|workflows|commands|plugins|plans|memory|sessions|logs)/.*|.*\.(md|log)", re.I
)
ANYONES_SETTINGS = re.compile(r"(?!.*(mcp|\.local\.|secret|token)).*", re.IGNORECASE)
# These three may hold keys, and what is stored travels in bundles, so they are only listed.
SETTINGS = re.compile(
    r"[^/]*(settings|conf|mcp|opencode|secret|token)[^/]*\.(json[c5]?|toml|ya?ml|ini)([.~][^/]*)?$"
    r"|/shell[-_]snapshots/|/opencode\.db[^/]*$|github-copilot/",
    re.IGNORECASE,
)
SIGN_IN = re.compile(
    r"(\.?credentials|auth|oauth_creds|\.claude)\.json.*|\.env.*|.*\.env", re.IGNORECASE
)
IN_NO_FOLDER = re.compile(r"opencode\.(jsonc?|db(-shm|-wal)?)")


def folder_of(path: str, sessions: Collection[str] = ()) -> str:
    """The agent's folder or file that the path is, or lies in."""
    parts = path.split("/")
    for depth, part in enumerate(parts, 1):
        if part[0] == "." and STATE.fullmatch(part):
            return "/".join(parts[:depth])
        if part[0] == "." and (found := IN_A_HOME.match(path)):
            return found[0]
        if sessions and (folder := "/".join(parts[:depth])) in sessions:
            return folder
    return ""


def session_folders(paths: Collection[str]) -> set[str]:
    """Copilot CLI keeps a folder for each session, which people copy out whole."""
    logs = (path for path in paths if path.endswith("/events.jsonl"))
    folders = (path.removesuffix("/events.jsonl") for path in logs)
    return {
        folder
        for folder in folders
        if f"{folder}/workspace.yaml" in paths and re.search(r"[0-9a-f-]{36}$", folder)
    }


def may_hold_a_key(path: str) -> bool:
    return bool(SIGN_IN.fullmatch(path.rpartition("/")[2]) or SETTINGS.search(path))
