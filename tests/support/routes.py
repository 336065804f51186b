"""Every route of the URL configuration, and its addresses in the planted study."""

import re

from django.test import Client
from django.urls import URLResolver, get_resolver


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield each.name, prefix + str(each.pattern)


def addresses(planted, route):
    """The route's address, and whose it is: one for each person who has something of their own."""
    is_personal = "<code>" in route or route.startswith("panes/<")
    for whose, own in planted.own.items() if is_personal else [(None, None)]:
        values = planted.values | ({**own, "key": own["launch"]} if own else {})
        yield (
            "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda name, v=values: str(v[name[1]]), route),
            whose,
        )


def client_for(person):
    client = Client()
    if person:
        client.force_login(person)
    return client
