"""What the tests of the pages about probes share."""

import html
import re

from django.urls import reverse
from django.utils import timezone

from tests.support.factories import make_run


def url(name, *arguments, **query):
    return reverse(name, args=["retro", *arguments], query=query)


def said(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def delivery(study, name, status="ready", **fields):
    revision = make_run(study, name, files={"Dockerfile": f"# {name}"}, **fields).revisions.get()
    revision.smoke_tests.create(
        mode="container", status=status, headline=True, contained=True, finished_at=timezone.now()
    )
    return revision


def act(client, probe, do, **query):
    return client.post(url("act-on-probe", probe.pk, **query), {"do": do}, follow=True)
