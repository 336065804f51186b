"""The model APIs that the key proxy may forward to.

Keys are read from the worker's environment when needed, and only from variables of our own: a
key that happens to be set for another program is not ours to spend.
"""

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings

from benchmark.agents.base import NotSetUp

SHORTEST_KEY = 8
_OWN_NAME = re.compile(r"[^.]+|.*\.(localhost|local|internal|lan|home\.arpa)")


@dataclass(frozen=True)
class Provider:
    name: str
    default_url: str
    key_header: str
    key_prefix: str
    # Model calls only. The same key could also read files and start batches, unmetered.
    paths: str
    search_path: str = ""  # Where a program asks for a web search, apart from any model call.

    @property
    def key_variable(self) -> str:
        return f"FIRSTTRY_{self.name.upper()}_KEY"

    @property
    def url_variable(self) -> str:
        return f"FIRSTTRY_{self.name.upper()}_URL"

    @property
    def is_set_up(self) -> bool:
        return any(os.environ.get(v, "").strip() for v in (self.key_variable, self.url_variable))

    def key(self) -> str:
        """At an address of one's own it may be short, or blank."""
        key = os.environ.get(self.key_variable, "").strip()
        if not key and not self.is_own():
            where = "for the workers" if settings.TEAM else "in the environment of `firsttry`"
            raise NotSetUp(f"{self.key_variable} is not set. Set it {where}, and start again.")
        # Checked here, because the error for a bad header would quote it.
        if not re.fullmatch(r"[!-~]*", key) or (len(key) < SHORTEST_KEY and not self.is_own()):
            raise NotSetUp(
                f"{self.key_variable} does not hold a key: that has eight or more characters, "
                "and no spaces. Set it again."
            )
        return key

    def url(self) -> str:
        variable = self.url_variable
        url = os.environ.get(variable, "").strip() or self.default_url
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[^\s?#]*)?", url):
            raise NotSetUp(f"{variable} is not an address. Give one like {self.default_url}.")
        return re.sub(r"(/v1|/v1beta)?/*$", "", url, count=1)

    def is_local(self) -> bool:
        return urlsplit(self.url()).hostname in ("localhost", "127.0.0.1", "::1")

    def is_own(self) -> bool:
        """Whether its address is on this machine or a private network."""
        host = urlsplit(self.url()).hostname or ""
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            return bool(_OWN_NAME.fullmatch(host))

    def is_local_model(self) -> bool:
        """With a real key, an address of one's own may be a gateway to a provider that charges."""
        return self.is_own() and len(self.key()) < SHORTEST_KEY


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "anthropic",
            "https://api.anthropic.com",
            "x-api-key",
            "",
            r"/v1/messages(/count_tokens)?",
        ),
        Provider(
            "openai",
            "https://api.openai.com",
            "authorization",
            "Bearer ",
            r"/v1/(responses(/compact)?|chat/completions)",
            "/v1/alpha/search",
        ),
        Provider(
            "gemini",
            "https://generativelanguage.googleapis.com",
            "x-goog-api-key",
            "",
            r"/v1(beta)?/models/[\w.-]+:(generateContent|streamGenerateContent|countTokens)",
        ),
    )
}
