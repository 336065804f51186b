"""Adapters that keep NULs from PostgreSQL, in text and in JSON."""

import re
from typing import Any

from psycopg.adapt import AdaptersMap
from psycopg.types.json import Jsonb, JsonbDumper
from psycopg.types.string import StrDumperUnknown

_JSON_ESCAPE = re.compile(rb"\\(?:u0000|.)")


class _Text(StrDumperUnknown):
    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


class _Json(JsonbDumper):
    def dump(self, obj: Any) -> Any:
        text = bytes(super().dump(obj) or b"")
        return _JSON_ESCAPE.sub(lambda found: found[0].replace(b"0000", b"fffd"), text)


def register(adapters: AdaptersMap) -> None:
    adapters.register_dumper(str, _Text)
    adapters.register_dumper(Jsonb, _Json)
