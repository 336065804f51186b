"""Checks of what agents need. Grading does without them, so nothing here is a problem."""

from django.conf import settings

from benchmark.agents import container
from benchmark.agents.base import AgentFault
from benchmark.agents.providers import PROVIDERS
from benchmark.agents.settings import TITLES
from benchmark.sandbox.diagnose.doctor import Check
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.runtimes import engine

NEEDED = "Only the automatic route, planned runs and agent probes need"


def examine() -> list[Check]:
    return [_image(), _keys()]


def _image() -> Check:
    name, tag = "Agent image", settings.AGENT_IMAGE
    try:
        image = engine.find_image(tag)
    except EnvironmentFault:
        return Check(name, "warning", f"With no engine, {tag} cannot be looked for.")
    if image is None:
        cure = f"{NEEDED} it. Build it with `{container.build_command()}`."
        return Check(name, "warning", f"There is no image {tag}.", cure)
    labels = image["Config"].get("Labels") or {}
    versions = ((title, labels.get(f"firsttry.program.{agent}")) for agent, title in TITLES.items())
    programs = ", ".join(f"{title} {version}" for title, version in versions if version)
    return Check(name, "ok", f"{tag}, with {programs or 'no program that it names'}.")


def _keys() -> Check:
    name = "Provider keys"
    ready = [provider for provider in PROVIDERS.values() if provider.is_set_up]
    if not ready:
        variables = " or ".join(f"`{provider.key_variable}`" for provider in PROVIDERS.values())
        return Check(name, "warning", "None is set.", f"{NEEDED} one. Set {variables}.")
    try:
        found = [
            f"{each.name} at {each.url()}{'' if each.key() else ', which is given no key'}"
            for each in ready
        ]
    except AgentFault as fault:
        return Check(name, "warning", str(fault))
    return Check(name, "ok", f"Set for {', '.join(found)}. No call was made to try them.")
